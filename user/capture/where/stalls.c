#include "capture/where/stalls.h"

#include "base/clock.h"
#include "capture/where/rank_locator.h"
#include "os/procfs.h"
#include "waits/diagnosis.h"
#include "waits/saved_status.h"

#define GLANCE_NS (100 * MILLISECOND_NS)
#define STALL_NS (490 * MILLISECOND_NS) /* two of the slowest ticks */
/* A look is repeated, as transfers may end and ranks on other nodes may come to rest. */
#define SHORTEST_PAUSE_NS (240 * MILLISECOND_NS)
#define LONGEST_PAUSE_NS (5 * SECOND_NS)
#define PAUSES_PER_AGE 4
/* Each look is paid for by this many times its CPU time. A job can save up for so long. */
#define PRICE 200
#define MOST_SAVED_NS (30 * SECOND_NS)

struct stall_watch {
    u64 hits, glanced_ns;
    u64 since_ns;               /* when it was first seen in these calls */
    struct rank_status *glance; /* the latest, while its hits stay the same */
    struct rank_status *look;   /* likewise, with what it waits for */
};

static void start_again(struct stall_watch *watch)
{
    g_clear_pointer(&watch->glance, rank_status__free);
    g_clear_pointer(&watch->look, rank_status__free);
}

/* A signal that ends it first wakes its helper threads, which then seem to be at work. */
static bool has_signal(const struct tracee *tracee)
{
    g_autofree char *status = procfs__read(tracee->pid, "status");
    u64 pending = g_ascii_strtoull(procfs__field(status, "ShdPnd"), NULL, 16);

    return !status || (pending & ~g_ascii_strtoull(procfs__field(status, "SigBlk"), NULL, 16));
}

/* What is read from a process that is being killed must not replace what was read before. */
static bool lives_on(const struct tracee *tracee)
{
    size_t count;
    const struct mapping *mappings = space__mappings(tracee->space, &count);
    u8 byte;

    for (size_t i = 0; i < count; i++)
        if (mappings[i].module == tracee->library && !mappings[i].gone)
            return !space__read(tracee->space, mappings[i].start, &byte, sizeof(byte)) &&
                   !has_signal(tracee);
    return false;
}

static void glance(struct tracee *tracee, struct stall_watch *watch, u64 now_ns)
{
    struct rank_status *status = rank_locator__of(tracee, STATUS_PROGRESS);

    diagnosis__follow(status, watch->glance);
    if (!status->steady && watch->look && !lives_on(tracee)) {
        rank_status__free(status);
        return;
    }
    if (!status->steady || !watch->glance) {
        start_again(watch);
        diagnosis__follow(status, NULL);
        status->active = false;
        status->ran_ns = 0;
        watch->since_ns = now_ns;
    }
    rank_status__free(watch->glance);
    watch->glance = status;
}

static bool is_watched(const struct tracee *tracee)
{
    return tracee->library && !tracee->exited && !tracee->left_ns && tracee->process->start_ns &&
           tracee__is_rank(tracee);
}

static bool has_stalled(const struct tracee *tracee, u64 now_ns)
{
    const struct stall_watch *watch = tracee->stall;

    return is_watched(tracee) && watch && watch->glance && watch->glance->steady &&
           now_ns >= watch->since_ns + STALL_NS;
}

/* Returns whether it is time for a look. */
static bool follow(struct tracee *tracee, u64 now_ns)
{
    struct stall_watch *watch = tracee->stall = tracee->stall ?: g_new0(struct stall_watch, 1);

    if (now_ns < watch->glanced_ns + GLANCE_NS)
        return false;
    watch->glanced_ns = now_ns;
    if (watch->hits != tracee->process->hit_count)
        start_again(watch);
    else
        glance(tracee, watch, now_ns);
    watch->hits = tracee->process->hit_count;
    if (!has_stalled(tracee, now_ns))
        return false;

    u64 pause_ns = (now_ns - watch->since_ns) / PAUSES_PER_AGE;

    return !watch->look || now_ns >= watch->look->state.seen_ns +
                                         CLAMP(pause_ns, SHORTEST_PAUSE_NS, LONGEST_PAUSE_NS);
}

static void look(struct tracee *tracee)
{
    struct stall_watch *watch = tracee->stall;
    struct rank_status *status = rank_locator__of(tracee, STATUS_WAITS);

    diagnosis__follow(status, watch->glance);
    if (status->steady && lives_on(tracee)) {
        rank_status__free(watch->look);
        watch->look = status;
    } else {
        rank_status__free(status);
    }
}

static void watch_job(struct job *job, u64 now_ns)
{
    bool is_time = false;

    FOR_EACH (struct tracee, tracee, job->tracees)
        is_time |= is_watched(tracee) && follow(tracee, now_ns);
    if (!is_time || now_ns < job->stalls_paid_ns)
        return;

    u64 cpu_before_ns = clock__read_ns(CLOCK_THREAD_CPUTIME_ID);

    FOR_EACH (struct tracee, tracee, job->tracees)
        if (has_stalled(tracee, now_ns))
            look(tracee);

    u64 cost_ns = clock__read_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_before_ns;

    job->stalls_paid_ns =
        MAX(job->stalls_paid_ns, now_ns - MIN(MOST_SAVED_NS, now_ns)) + PRICE * cost_ns;
}

void stalls__tick(struct session *session, u64 now_ns)
{
    FOR_EACH (struct job, job, session->jobs)
        watch_job(job, now_ns);
}

void stalls__harvest(const struct tracee *tracee, struct rank *rank)
{
    const struct stall_watch *watch = tracee->stall;

    if (!watch || !watch->look || watch->look->state.hits != tracee->process->hit_count ||
        !rank->open_call.name)
        return;
    saved_status__save(watch->look, &rank->stall);
    rank->stall.since_unix_ns = clock__to_unix_ns(watch->since_ns);
    if (watch->look->ran_ns)
        rank->stall.ran_unix_ns = clock__to_unix_ns(watch->look->ran_ns);
    rank->stall.seen_unix_ns = clock__to_unix_ns(watch->look->state.seen_ns);
}

void stalls__forget(struct tracee *tracee)
{
    if (tracee->stall)
        start_again(tracee->stall);
    g_clear_pointer(&tracee->stall, g_free);
}
