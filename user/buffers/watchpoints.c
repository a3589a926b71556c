#include "buffers/watchpoints.h"

#include <errno.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "elf/access.h"

/* An event needs an address even while it is off. */
#define PARKING_ADDRESS 4096

struct watchpoints {
    struct armed_word *words;
    GArray *events[WATCHPOINTS]; /* a descriptor for each thread */
    unsigned count;
    const char *problem;
};

/* The kernel lets nothing change later but the word, the kind of access and whether it is off. */
static struct perf_event_attr attributes_for(const struct armed_word *word)
{
    return (struct perf_event_attr){
        .type = PERF_TYPE_BREAKPOINT,
        .size = sizeof(struct perf_event_attr),
        .bp_type = word->stores_only ? HW_BREAKPOINT_W : HW_BREAKPOINT_RW,
        .bp_addr = word->address ?: PARKING_ADDRESS,
        .bp_len = word->address ? word->bytes : 1,
        .disabled = !word->address,
        .sample_period = 1,
        .sample_type = PERF_SAMPLE_ADDR,
        .exclude_kernel = true,
        .exclude_hv = true,
        .inherit = true,
        .inherit_thread = true,
        .remove_on_exec = true,
    };
}

static void close_events(GArray *events)
{
    for (guint i = 0; i < events->len; i++)
        close(g_array_index(events, int, i));
    g_array_unref(events);
}

static int open_events(GArray *events, const GArray *threads, int program_fd)
{
    for (guint i = 0; i < threads->len; i++) {
        struct perf_event_attr attributes = attributes_for(&(struct armed_word){0});
        int event = (int)syscall(SYS_perf_event_open, &attributes, g_array_index(threads, pid_t, i),
                                 -1, -1, PERF_FLAG_FD_CLOEXEC);

        if (event < 0 && errno == ESRCH)
            continue;
        if (event < 0)
            return -errno;
        g_array_append_val(events, event);
        if (program_fd >= 0 && ioctl(event, PERF_EVENT_IOC_SET_BPF, program_fd))
            return -errno;
    }
    return events->len ? 0 : -ESRCH;
}

static const char *explain(int status, unsigned count)
{
    g_autofree char *text =
        status == -ENOSPC
            ? g_strdup_printf("a debugger or another tool has %u of the %u debug registers",
                              WATCHPOINTS - count, WATCHPOINTS)
            : g_strdup_printf("the kernel refused a hardware watchpoint: %s", g_strerror(-status));

    return g_intern_string(text);
}

struct watchpoints *watchpoints__new(const GArray *threads, int program_fd,
                                     struct armed_word words[WATCHPOINTS])
{
    struct watchpoints *watchpoints = g_new0(struct watchpoints, 1);

    watchpoints->words = words;
    if (!access__watchpoints_trap_after)
        watchpoints->problem = g_intern_static_string("watchpoints are used only on x86-64");
    else if (g_getenv("MPITRACE_NO_WATCHPOINTS"))
        watchpoints->problem = g_intern_static_string("MPITRACE_NO_WATCHPOINTS is set");
    while (!watchpoints->problem && watchpoints->count < WATCHPOINTS) {
        GArray *events = g_array_new(FALSE, FALSE, sizeof(int));
        int status = open_events(events, threads, program_fd);

        if (status) {
            watchpoints->problem = explain(status, watchpoints->count);
            close_events(events);
        } else {
            watchpoints->events[watchpoints->count++] = events;
        }
    }
    return watchpoints;
}

void watchpoints__free(struct watchpoints *watchpoints)
{
    for (unsigned slot = 0; slot < watchpoints->count; slot++)
        close_events(watchpoints->events[slot]);
    g_free(watchpoints);
}

unsigned watchpoints__count(const struct watchpoints *watchpoints)
{
    return watchpoints->count;
}

const char *watchpoints__problem(const struct watchpoints *watchpoints)
{
    return watchpoints->problem;
}

/* BPF ignores the hits on a word that it does not know, as those during the move are. */
static bool move(struct watchpoints *watchpoints, unsigned slot, const struct armed_word *to)
{
    struct armed_word *word = &watchpoints->words[slot];
    const GArray *events = watchpoints->events[slot];
    bool moved = true;

    __atomic_store_n(&word->address, 0, __ATOMIC_SEQ_CST);
    for (guint i = 0; i < events->len; i++) {
        struct perf_event_attr attributes = attributes_for(to);

        moved &=
            !ioctl(g_array_index(events, int, i), PERF_EVENT_IOC_MODIFY_ATTRIBUTES, &attributes);
    }
    *word = (struct armed_word){.bytes = to->bytes, .stores_only = to->stores_only};
    __atomic_store_n(&word->address, to->address, __ATOMIC_RELEASE);
    return moved;
}

static unsigned slot_with(const struct watchpoints *watchpoints, u64 address)
{
    unsigned slot = 0;

    while (slot < watchpoints->count && watchpoints->words[slot].address != address)
        slot++;
    return slot;
}

static bool arm_slot(struct watchpoints *watchpoints, unsigned slot,
                     const struct armed_word *wanted)
{
    struct armed_word *word = &watchpoints->words[slot];

    if ((word->address != wanted->address || word->bytes != wanted->bytes ||
         word->stores_only != wanted->stores_only) &&
        !move(watchpoints, slot, wanted)) {
        move(watchpoints, slot, &(struct armed_word){0});
        return false;
    }
    *word = *wanted;
    return true;
}

/* One that is armed for nothing goes first, since its hits cost time. */
static unsigned spare_slot(const struct watchpoints *watchpoints, const bool *taken)
{
    unsigned best = 0;

    for (unsigned slot = 0; slot < watchpoints->count; slot++) {
        if (!taken[slot] && (taken[best] || !watchpoints->words[best].address))
            best = slot;
    }
    return best;
}

void watchpoints__arm(struct watchpoints *watchpoints, struct armed_word *wanted, unsigned count,
                      bool keep_others)
{
    bool taken[WATCHPOINTS + 1] = {0};
    unsigned slots[WATCHPOINTS];

    for (unsigned i = 0; i < count; i++) {
        slots[i] = slot_with(watchpoints, wanted[i].address);
        taken[slots[i]] = true;
    }
    for (unsigned i = 0; i < count; i++) {
        if (slots[i] == watchpoints->count)
            slots[i] = spare_slot(watchpoints, taken);
        taken[slots[i]] = true;
        if (!arm_slot(watchpoints, slots[i], &wanted[i]))
            wanted[i].address = 0;
    }
    for (unsigned slot = 0; slot < watchpoints->count; slot++) {
        const struct armed_word *word = &watchpoints->words[slot];

        if (!taken[slot] && word->address && (word->for_program || !keep_others))
            move(watchpoints, slot, &(struct armed_word){0});
    }
}

void watchpoints__disarm(struct watchpoints *watchpoints, u32 least_hits)
{
    for (unsigned slot = 0; slot < watchpoints->count; slot++) {
        const struct armed_word *word = &watchpoints->words[slot];

        if (word->address && !word->for_program && word->hits >= least_hits)
            move(watchpoints, slot, &(struct armed_word){0});
    }
}
