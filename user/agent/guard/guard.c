#include "agent/guard/guard.h"

#include <string.h>
#include <sys/auxv.h>
#include <sys/resource.h>

#include "agent/guard/access.h"
#include "agent/guard/children.h"
#include "agent/guard/copies.h"
#include "agent/guard/elders.h"
#include "agent/guard/handler.h"
#include "agent/guard/mappings.h"
#include "agent/guard/pages.h"
#include "agent/guard/peers.h"
#include "agent/guard/routines.h"
#include "agent/guard/shadow.h"
#include "agent/guard/signals.h"

#define HAS_FSGSBASE 2
#define LEAST_ADDRESS_SPACE_BYTES (8ULL << 30) /* of which the guard reserves an eighth */
/* Runs this close share a range of pages. */
#define BRIDGED_BYTES (256 * 1024)

void guard__take_keys(void)
{
    long read_only = KERNEL(pkey_alloc, 0), closed = KERNEL(pkey_alloc, 0);

    if (read_only <= 0 || closed <= 0)
        return;
    guard.read_only_key = (int)read_only;
    guard.closed_key = (int)closed;
    guard.key_rights = 3U << 2 * read_only | 3U << 2 * closed;
    guard.closing_rights = 2U << 2 * read_only | 1U << 2 * closed;
}

/* Whether the thread's status has a line that begins so. */
static bool status_has(const char *line)
{
    char status[KERNEL_TEXT_BYTES];

    kernel__read_text("/proc/thread-self/status", status);
    return strstr(status, line) != NULL;
}

static bool has_memory(void)
{
    struct rlimit space = {0}, data = {0};

    KERNEL(prlimit64, 0, RLIMIT_AS, 0, (u64)&space);
    KERNEL(prlimit64, 0, RLIMIT_DATA, 0, (u64)&data);
    return space.rlim_cur >= LEAST_ADDRESS_SPACE_BYTES &&
           data.rlim_cur >= LEAST_ADDRESS_SPACE_BYTES && threads__start() && mappings__start() &&
           pages__start() && shadow__start() && chunks__start() && copies__start();
}

/* LIMIT_COUNT if there is none. */
static enum guard_limit find_obstacle(bool has_threads)
{
    if (guard.area->is_forbidden)
        return LIMIT_FORBIDDEN;
    /* It would stop at every system call. */
    if (!status_has("\nTracerPid:\t0\n"))
        return LIMIT_DEBUGGED;
    if (!(getauxval(AT_HWCAP2) & HAS_FSGSBASE) || status_has("\nx86_Thread_features:\tshstk") ||
        (!guard.key_rights && !peers__can_force()))
        return LIMIT_UNSUPPORTED;
    if (has_threads && !elders__are_at_rest())
        return LIMIT_EARLIER_THREADS;
    return has_memory() ? LIMIT_COUNT : LIMIT_NO_MEMORY;
}

static enum guard_limit supervise(void)
{
    bool has_threads = !status_has("\nThreads:\t1\n");
    enum guard_limit obstacle = find_obstacle(has_threads);
    struct guard_thread *thread = obstacle == LIMIT_COUNT ? threads__take() : NULL;

    if (!thread)
        return obstacle == LIMIT_COUNT ? LIMIT_NO_MEMORY : obstacle;
    if (!threads__supervise(thread))
        return LIMIT_UNSUPPORTED;
    context__start();
    access__prepare(thread, thread->thread_pointer);
    routine_handler = handler__take;
    signals__take_over(thread);
    thread->dispatches = true;
    if (has_threads && !elders__adopt()) {
        common__lock();
        common__abandon(LIMIT_EARLIER_THREADS);
        common__unlock();
    }
    guard__set_in_mpi(false);
    return LIMIT_COUNT;
}

void guard__start(struct guard_area *area, const struct guard_client *client)
{
    const struct guard_area *earlier = guard.area;
    enum guard_limit obstacle = children__is_forked() ? LIMIT_FORKED : LIMIT_COUNT;

    guard.area = area;
    guard.client = client;
    if (earlier)
        area->limits = earlier->limits;
    else
        obstacle = supervise();
    if (obstacle != LIMIT_COUNT) {
        guard.is_over = true;
        common__note_limit(obstacle);
    }
    area->dispatches_calls = threads__current() && !guard.is_abandoned;
}

void guard__set_in_mpi(bool is_in_mpi)
{
    struct guard_thread *thread = threads__current();

    if (!thread)
        return;
    thread->is_in_mpi = is_in_mpi;
    thread->closing_rights = is_in_mpi || thread->is_exempt ? 0 : guard.closing_rights;
    if (guard.key_rights)
        kernel__set_key_rights((kernel__key_rights() & ~guard.key_rights) | thread->closing_rights);
    /* The thread's own stack may close, so that is done from another. */
    else if (!guard.is_over)
        routine_settle();
}

void guard__check_transports(void)
{
    if (guard.key_rights || guard.is_over)
        return;
    if (peers__use_a_device())
        common__end(LIMIT_DEVICE_WITHOUT_KEYS);
    else if (!common__ask(GUARD_ASK_PEERS, 0, 0))
        common__end(LIMIT_PEERS_WITHOUT_KEYS);
}

static u64 span_of(struct covered_run run)
{
    return (run.count - 1) * run.stride + run.length;
}

static bool is_bridged(u64 end, u64 start)
{
    struct known_mapping mapping;

    return start <= end || (start - end <= BRIDGED_BYTES && mappings__find(end - 1, &mapping) &&
                            start < mapping.end);
}

static bool close_pages(const struct cover *cover)
{
    enum page_level level = cover->loads ? PAGE_CLOSED : PAGE_READ_ONLY;
    u64 start = 0, end = 0;

    for (u32 i = 0; i < cover->run_count; i++) {
        struct covered_run run = cover->run_at(cover->runs, i);
        u64 run_end = run.start + span_of(run);

        if (!i || !is_bridged(end, run.start)) {
            if (i && !pages__add(cover->owner, start, end, level))
                return false;
            start = run.start;
        }
        end = run_end > end ? run_end : end;
    }
    return pages__add(cover->owner, start, end, level);
}

static bool prepare_shadow(const struct cover *cover)
{
    for (u32 i = 0; i < cover->run_count; i++) {
        struct covered_run run = cover->run_at(cover->runs, i);
        u64 bytes = span_of(run);

        if ((cover->loads && !shadow__prepare(false, run.start, bytes)) ||
            (cover->stores && !shadow__prepare(true, run.start, bytes))) {
            common__note_limit(LIMIT_NO_MEMORY);
            return false;
        }
    }
    return true;
}

static void change_shadow(const struct cover *cover, int change)
{
    for (u32 i = 0; i < cover->run_count; i++) {
        struct covered_run run = cover->run_at(cover->runs, i);

        for (u64 block = 0; block < run.count; block++) {
            if (cover->loads)
                shadow__change(false, run.start + block * run.stride, run.length, change);
            if (cover->stores)
                shadow__change(true, run.start + block * run.stride, run.length, change);
        }
    }
}

bool guard__cover(const struct cover *cover)
{
    if (guard.is_over)
        return false;
    if (!close_pages(cover) || !prepare_shadow(cover)) {
        pages__remove(cover->owner);
        return false;
    }
    change_shadow(cover, 1);
    return true;
}

void guard__uncover(const struct cover *cover)
{
    pages__remove(cover->owner);
    change_shadow(cover, -1);
}
