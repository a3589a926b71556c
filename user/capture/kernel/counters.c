#include "capture/kernel/counters.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "capture/kernel/perf_events.h"
#include "capture/links/closer.h"
#include "capture/links/features.h"

#define TICK_NS (4 * MILLISECOND_NS)

struct counters {
    int cpus;
    GArray *descriptors; /* int; event by event, each with one per CPU, negative if not open */
    GPtrArray *links;
    u64 *others_ns; /* by CPU, at the last reading */
};

/* A CPU may be offline, or of a kind that lacks the event. Returns 0 if any CPU has it. */
static int open_event(struct counters *counters, const struct perf_event *event)
{
    struct perf_event_attr attributes = perf_events__attributes(event);
    int status = -ENODEV;

    /* One that finds no room then fails to be read, and is never counted part of the time. */
    attributes.pinned = !features__has(FEATURE_COUNTER_TIMES);
    for (int cpu = 0; cpu < counters->cpus; cpu++) {
        int fd = perf_events__open(attributes, -1, cpu);

        g_array_append_val(counters->descriptors, fd);
        if (fd >= 0 || status == -ENODEV)
            status = MIN(fd, 0);
    }
    if (status)
        g_array_set_size(counters->descriptors, counters->descriptors->len - counters->cpus);
    return status;
}

struct counters *counters__open(struct counter_list *list)
{
    struct counters *counters = g_new0(struct counters, 1);

    counters->cpus = list->event_count ? libbpf_num_possible_cpus() : 0;
    counters->descriptors = g_array_new(FALSE, FALSE, sizeof(int));
    counters->links = g_ptr_array_new();
    counters->others_ns = g_new0(u64, counters->cpus);
    for (u32 event = 0; event < list->event_count;) {
        int status = open_event(counters, &list->events[event]);

        if (status)
            counter_list__drop_event(list, event,
                                     perf_events__reason(&list->events[event], status));
        else
            event++;
    }
    if (!list->event_count)
        g_clear_pointer(&counters, counters__free);
    return counters;
}

static bool keep_link(struct counters *counters, struct bpf_link *link, GError **error)
{
    if (!link)
        return fail(error, "cannot attach the programs that read counters: %s", g_strerror(errno));
    g_ptr_array_add(counters->links, link);
    return true;
}

static bool start_ticks(struct counters *counters, const struct kernel *kernel, GError **error)
{
    struct perf_event_attr tick = {.type = PERF_TYPE_SOFTWARE,
                                   .config = PERF_COUNT_SW_CPU_CLOCK,
                                   .sample_period = TICK_NS,
                                   .exclude_idle = true};
    struct bpf_program *program = kernel->skeleton->progs.on_counter_tick;

    for (int cpu = 0; cpu < counters->cpus; cpu++) {
        int fd = perf_events__open(tick, -1, cpu);

        if (fd == -ENODEV)
            continue;
        if (fd < 0)
            return fail(error, "cannot open a clock on CPU %d: %s", cpu, g_strerror(-fd));
        if (!keep_link(counters, bpf_program__attach_perf_event(program, fd), error)) {
            close(fd);
            return false;
        }
    }
    return true;
}

bool counters__start(struct counters *counters, const struct kernel *kernel, GError **error)
{
    if (!counters)
        return true;

    u32 cpus = counters->cpus, events = counters->descriptors->len / cpus;

    for (u32 i = 0; i < counters->descriptors->len; i++) {
        int fd = g_array_index(counters->descriptors, int, i);
        u32 key = i % cpus * events + i / cpus;

        if (fd >= 0 && bpf_map_update_elem(MAP_FD(kernel, counter_events), &key, &fd, BPF_ANY))
            return fail(error, "cannot give a counter to the BPF programs: %s", g_strerror(errno));
    }
    return start_ticks(counters, kernel, error) &&
           keep_link(counters, bpf_program__attach(kernel->skeleton->progs.on_counter_switch),
                     error);
}

void counters__free(struct counters *counters)
{
    if (!counters)
        return;
    for (guint i = 0; i < counters->links->len; i++)
        bpf_link__destroy(counters->links->pdata[i]);
    for (guint i = 0; i < counters->descriptors->len; i++)
        closer__close(g_array_index(counters->descriptors, int, i));
    g_ptr_array_unref(counters->links);
    g_array_unref(counters->descriptors);
    g_free(counters->others_ns);
    g_free(counters);
}

u64 counters__take_others_cost_ns(struct counters *counters, const struct kernel *kernel)
{
    g_autofree u64 *totals_ns = g_new0(u64, counters->cpus);
    u64 most_ns = 0;

    if (bpf_map_lookup_elem(MAP_FD(kernel, others_switch_ns), &(u32){0}, totals_ns))
        return 0;
    for (int cpu = 0; cpu < counters->cpus; cpu++) {
        most_ns = MAX(most_ns, totals_ns[cpu] - counters->others_ns[cpu]);
        counters->others_ns[cpu] = totals_ns[cpu];
    }
    return most_ns;
}
