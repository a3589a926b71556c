#include "buffers/watches.h"

#include <unistd.h>

#include "base/text.h"
#include "buffers/access_origin.h"
#include "buffers/state.h"
#include "buffers/watchpoint_policy.h"
#include "include/mpitrace.h"
#include "os/rights.h"

#define MAX_WATCHES 1024
#define MAX_DUE_CALLBACKS 64
#define ANY_ACCESS (MPITRACE_READ | MPITRACE_WRITE)

struct watch {
    struct mpitrace_watch_info info;
    u64 place; /* where it was set */
    struct block words[WATCHPOINTS];
    unsigned word_count;
};

/* A hit that has raised a signal; its callback is NULL if the access is not one that is wanted. */
struct due_callback {
    u32 tid;
    struct mpitrace_watch_info call;
};

struct watches {
    GArray *all;              /* struct watch, oldest first */
    GArray *due;              /* struct due_callback */
    GHashTable *calling_back; /* thread ids */
};

struct asker {
    struct checker *checker;
    const struct thread_view *view;
    u32 ticket;
};

struct watches *watches__new(void)
{
    struct watches *watches = g_new(struct watches, 1);

    *watches = (struct watches){g_array_new(FALSE, FALSE, sizeof(struct watch)),
                                g_array_new(FALSE, FALSE, sizeof(struct due_callback)),
                                g_hash_table_new(NULL, NULL)};
    return watches;
}

void watches__free(struct watches *watches)
{
    g_array_unref(watches->all);
    g_array_unref(watches->due);
    g_hash_table_unref(watches->calling_back);
    g_free(watches);
}

static struct watch *watch_at(const struct watches *watches, guint index)
{
    return &g_array_index(watches->all, struct watch, index);
}

static struct block range_of(const struct mpitrace_watch_info *info)
{
    return (struct block){(s64)(uintptr_t)info->address, (s64)info->bytes};
}

/* The first watch, other than the one at except, with a byte in the range. */
static struct watch *meeting(const struct watches *watches, struct block range, const void *except)
{
    for (guint i = 0; i < watches->all->len; i++) {
        struct watch *watch = watch_at(watches, i);
        struct block other = range_of(&watch->info);

        if (watch->info.address != except && other.start - range.length < range.start &&
            range.start < other.start + other.length)
            return watch;
    }
    return NULL;
}

static struct watch *holding(const struct watches *watches, u64 address)
{
    return meeting(watches, (struct block){(s64)address, 1}, NULL);
}

static struct watch *starting_at(const struct watches *watches, const void *address)
{
    struct watch *watch = holding(watches, (uintptr_t)address);

    return watch && watch->info.address == address ? watch : NULL;
}

static unsigned list_words(const struct watches *watches, struct armed_word *words)
{
    unsigned count = 0;

    for (guint i = 0; i < watches->all->len; i++) {
        const struct watch *watch = watch_at(watches, i);

        for (unsigned j = 0; j < watch->word_count; j++)
            words[count++] = (struct armed_word){
                .address = watch->words[j].start,
                .bytes = watch->words[j].length,
                .stores_only = watch->info.accesses == MPITRACE_WRITE,
                .for_program = true,
                .signal = watch->info.callback ? MPITRACE_WATCH_SIGNAL : 0,
            };
    }
    return count;
}

bool watches__cover(const struct watches *watches, u64 address, struct block *range)
{
    const struct watch *watch = holding(watches, address);

    if (watch)
        *range = range_of(&watch->info);
    return watch && address - range->start < watch->info.watched_bytes;
}

void watches__take_hit(struct checker *checker, const struct access_note *hit, bool stores,
                       bool also_loads, struct fault *fault)
{
    struct watches *watches = checker->watches;
    struct watch *watch = holding(watches, hit->address);
    int made = stores ? MPITRACE_WRITE | (also_loads ? MPITRACE_READ : 0) : MPITRACE_READ;
    struct due_callback due = {hit->note.tid, watch->info};

    due.call.address = (const void *)hit->address;
    due.call.accesses &= made;
    if (g_hash_table_contains(watches->calling_back, GUINT_TO_POINTER(due.tid)))
        due.call.accesses = 0;
    if (!due.call.accesses)
        due.call.callback = NULL;
    if (watch->info.callback && watches->due->len < MAX_DUE_CALLBACKS)
        g_array_append_val(watches->due, due);
    if (!due.call.accesses)
        return;
    watch->info.hits++;
    fault->kind = due.call.accesses & MPITRACE_WRITE ? FAULT_WATCH_WRITTEN : FAULT_WATCH_READ;
    fault->origin.place = watch->place;
    if (!faults__count(checker->faults, fault))
        checker__lose(checker, LOSS_FINDINGS);
}

/* The oldest watches get the debug registers, each from the start of its range. */
static void share_out(struct checker *checker)
{
    unsigned room = watchpoints__count(watchpoint_policy__watchpoints(checker));

    for (guint i = 0; i < checker->watches->all->len; i++) {
        struct watch *watch = watch_at(checker->watches, i);
        struct block range = range_of(&watch->info);

        watch->word_count = watch->info.watched_bytes = 0;
        for (; room && watch->info.watched_bytes < watch->info.bytes; room--) {
            struct block word =
                watched_words__at(range.start + (s64)watch->info.watched_bytes, range);

            watch->words[watch->word_count++] = word;
            watch->info.watched_bytes += word.length;
        }
    }
    checker->program_word_count = list_words(checker->watches, checker->program_words);
    watchpoint_policy__place(checker);
}

static bool is_armed(const struct checker *checker, const struct watch *watch)
{
    for (unsigned slot = 0; slot < WATCHPOINTS && watch->word_count; slot++) {
        if (checker->filter->words[slot].address == (u64)watch->words[0].start)
            return true;
    }
    return false;
}

static int set_watch(const struct asker *asker, struct mpitrace_watch_info wanted)
{
    struct checker *checker = asker->checker;
    struct watches *watches = checker->watches;
    struct watch *watch = starting_at(watches, wanted.address);
    struct block range = range_of(&wanted);

    if (range.start <= 0 || range.length <= 0 ||
        footprint__offset(range.start, 1, range.length) - range.start != range.length ||
        !wanted.accesses || (wanted.accesses & ~ANY_ACCESS) ||
        meeting(watches, range, wanted.address) || (!watch && watches->all->len == MAX_WATCHES))
        return MPITRACE_NOT_WATCHED;
    if (!watch) {
        g_array_set_size(watches->all, watches->all->len + 1);
        watch = watch_at(watches, watches->all->len - 1);
    }
    *watch = (struct watch){
        .info = wanted, .place = space__place(checker->setup.space, asker->view->registers.pc + 1)};
    share_out(checker);
    if (!is_armed(checker, watch))
        watch->info.watched_bytes = 0;
    if (watch->info.watched_bytes == watch->info.bytes)
        return MPITRACE_FULLY_WATCHED;
    checker->coverage.partial_watches++;
    return watch->info.watched_bytes ? MPITRACE_PARTLY_WATCHED : MPITRACE_NOT_WATCHED;
}

static int remove_watches(struct checker *checker, guint first, guint count)
{
    g_array_remove_range(checker->watches->all, first, count);
    if (count)
        share_out(checker);
    return (int)count;
}

static bool take_due(struct watches *watches, u32 tid, struct mpitrace_watch_info *call)
{
    for (guint i = 0; i < watches->due->len; i++) {
        if (g_array_index(watches->due, struct due_callback, i).tid == tid) {
            *call = g_array_index(watches->due, struct due_callback, i).call;
            g_array_remove_index(watches->due, i);
            g_hash_table_add(watches->calling_back, GUINT_TO_POINTER(tid));
            return true;
        }
    }
    g_hash_table_remove(watches->calling_back, GUINT_TO_POINTER(tid));
    return false;
}

/* A thread that has stopped waiting may have reused the memory. */
static bool write_back(const struct asker *asker, const void *address, void *data, size_t bytes)
{
    int memory_fd = rights__open_memory(asker->checker->mpi.pid);
    bool written = __atomic_load_n(&asker->view->waiting_for, __ATOMIC_ACQUIRE) == asker->ticket &&
                   pwrite(memory_fd, data, bytes, (off_t)address) == (ssize_t)bytes;

    close(memory_fd);
    return written;
}

static char *line_for(const struct frame *frame, int number)
{
    g_autofree char *line =
        frame->file ? g_strdup_printf("#%d %s at %s:%u", number, frame->function ?: "?",
                                      frame->file, frame->line)
                    : g_strdup_printf("#%d %s in %s+0x%llx", number, frame->function ?: "?",
                                      frame->module ?: "?", frame->offset);

    return text__printable(line);
}

static int write_stack(const struct asker *asker, const struct mpitrace_watch_info *room)
{
    const struct user_registers *at = &asker->view->registers;
    struct thread_snapshot thread = {.pc = at->pc, .sp = at->sp, .fp = at->fp, .link = at->link};
    g_autoptr(GString) text = g_string_new(NULL);
    struct fault stack = {0};
    struct backtrace trace;
    int count = 0;

    space__unwind(asker->checker->setup.space, &thread, NULL, NULL, &trace);
    trace.pc[0]++;
    stack.depth = trace.depth;
    memcpy(stack.return_addresses, trace.pc, sizeof(trace.pc));

    g_autoptr(GArray) frames = access_origin__describe(asker->checker->setup.space, &stack);

    for (; (guint)count < frames->len; count++) {
        g_autofree char *line = line_for(&g_array_index(frames, struct frame, count), count);

        if (text->len + strlen(line) + sizeof("\n") > room->bytes)
            break;
        g_string_append_printf(text, "%s\n", line);
    }
    return count && write_back(asker, room->address, text->str, text->len + 1) ? count : 0;
}

static int answer(const struct asker *asker, struct mpitrace_question *question)
{
    struct checker *checker = asker->checker;
    struct watches *watches = checker->watches;
    struct watch *watch = starting_at(watches, question->watch.address);

    switch (question->ask) {
    case MPITRACE_ASK_PRESENCE:
        return true;
    case MPITRACE_ASK_WATCH:
        return set_watch(asker, question->watch);
    case MPITRACE_ASK_UPDATE:
        if (!watch)
            return MPITRACE_NOT_WATCHED;
        question->watch.hits = watch->info.hits;
        question->watch.callback = watch->info.callback;
        question->watch.argument = watch->info.argument;
        return set_watch(asker, question->watch);
    case MPITRACE_ASK_FIND:
        watch = holding(watches, (uintptr_t)question->watch.address);
        if (watch)
            question->watch = watch->info;
        return watch != NULL;
    case MPITRACE_ASK_UNWATCH:
        return watch ? remove_watches(checker, watch - watch_at(watches, 0), 1) : 0;
    case MPITRACE_ASK_UNWATCH_ALL:
        return remove_watches(checker, 0, watches->all->len);
    case MPITRACE_ASK_STACK:
        return write_stack(asker, &question->watch);
    case MPITRACE_ASK_CALLBACK:
        return take_due(watches, asker->view->tid, &question->watch);
    default:
        return 0;
    }
}

void watches__answer(struct checker *checker, const struct thread_view *view, u32 ticket,
                     u64 address)
{
    struct asker asker = {checker, view, ticket};
    struct mpitrace_question question;

    if (!checker->filter->on || view->waiting_for != ticket ||
        !memory__read(checker->mpi.pid, address, &question, sizeof(question)))
        return;
    question.answer = answer(&asker, &question);
    write_back(&asker, (const void *)address, &question, sizeof(question));
}
