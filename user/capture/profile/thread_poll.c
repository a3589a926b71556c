#include "capture/profile/thread_poll.h"

#include <errno.h>

#include "base/clock.h"
#include "base/saturating.h"
#include "capture/agent/mirror.h"
#include "capture/budget/governor.h"
#include "capture/profile/sleeper.h"
#include "capture/sample/sampler.h"
#include "python/python.h"

#define LISTING_NS (25 * MILLISECOND_NS)
/* A thread that has been asleep for a time is left alone for this part of it. */
#define IDLE_PAUSE 16
#define LONGEST_PAUSE_NS (2 * SECOND_NS)
#define NOTABLE_PART 20                         /* of the time between two polls */
#define ACCOUNTING_LAG_NS (10 * MILLISECOND_NS) /* the kernel's longest tick */
#define BRIEF_SLEEP_NS 200000ULL
#define CLOCK_ALLOWANCE_NS (40.0 * MILLISECOND_NS)
#define CLOCK_RESTART_NS (CLOCK_ALLOWANCE_NS / 4)

struct drain {
    struct rank_profile *profile;
    u64 period_ns;
};

static struct lane *lane_of(const struct rank_profile *profile,
                            const struct profiled_thread *thread)
{
    return &g_array_index(profile->lanes, struct lane, thread->lane);
}

static void on_sample(void *context, const struct clock_sample *sample)
{
    const struct drain *drain = context;

    rank_profile__take_sample(drain->profile, sample,
                              sampler__own_period_ns(drain->period_ns, sample->tid));
}

void thread_poll__drain(struct rank_profile *profile, u64 period_ns)
{
    FOR_EACH_THREAD (thread, profile) {
        if (thread->clock)
            lane_of(profile, thread)->unsampled_ns +=
                period_ns *
                thread_clock__drain(thread->clock, on_sample, &(struct drain){profile, period_ns});
        rank_profile__look_at_python(profile, thread);
    }
}

static void start_clock(struct rank_profile *profile, struct profiled_thread *thread, u64 period_ns)
{
    thread->clock = thread_clock__new(thread->tid, sampler__own_period_ns(period_ns, thread->tid));
    if (thread->clock) {
        lane_of(profile, thread)->misses_kernel |= !thread_clock__sees_kernel(thread->clock);
        return;
    }
    if (errno == ESRCH)
        return;
    thread->credit_ns = 0;
    profile->unavailable = g_intern_static_string(
        errno == ENOMEM ? "the limit on locked memory left some threads without samples; see "
                          "ulimit -l"
                        : "perf events are not allowed, so running threads have no samples; that "
                          "takes sudo or kernel.perf_event_paranoid=2");
}

/* Even a stopped clock slows its thread's context switches, so one that costs too much is closed.
 */
static void mind_clock(struct rank_profile *profile, struct profiled_thread *thread,
                       struct schedstat since, u64 interval_ns, u64 period_ns)
{
    struct tracee *tracee = profile->tracee;
    u64 cost_ns = since.slices * THREAD_CLOCK_SWITCH_NS;
    double earned_ns = governor__budget(tracee) * SAMPLING_BUDGET_SHARE * (double)interval_ns;

    if (thread->clock) {
        tracee->process->switch_ns += cost_ns;
        thread->credit_ns -= (double)cost_ns;
    } else {
        lane_of(profile, thread)->unsampled_ns += since.running_ns;
    }
    thread->credit_ns = MIN(thread->credit_ns + earned_ns, CLOCK_ALLOWANCE_NS);
    if (thread->clock && thread->credit_ns < 0) {
        g_clear_pointer(&thread->clock, thread_clock__free);
        profile->unavailable = g_intern_static_string(
            "a thread left its CPU so often that sampling it would have passed the budget; that "
            "does not happen under sudo");
    }
    if (!thread->clock && thread->credit_ns > CLOCK_RESTART_NS &&
        (thread->tid == tracee->pid || lane_of(profile, thread)->unsampled_ns > period_ns / 2))
        start_clock(profile, thread, period_ns);
}

static bool is_in_mpi(struct tracee *tracee, const struct profiled_thread *thread)
{
    const struct kernel *kernel = tracee->session->kernel;

    mirror__refresh_views(tracee);
    for (u32 i = 0; i < kernel->state->views_used; i++) {
        const struct thread_view *view = &kernel->views[i];

        if (view->tracee_id == tracee->id && view->tid == (u32)thread->tid &&
            is_in_probed_call(tracee->process, view))
            return true;
    }
    return tracee->process->sampled && stack_path__activity(thread->path) == ACTIVITY_MPI;
}

static void note_wait_for_core(struct rank_profile *profile, struct profiled_thread *thread,
                               u64 waited_ns, u64 interval_ns, struct poll_round *round)
{
    bool is_notable = waited_ns > interval_ns / NOTABLE_PART;
    /* A rank that yields in MPI waits long there, and gets few samples. */
    bool is_inside = is_notable ? is_in_mpi(profile->tracee, thread)
                                : stack_path__activity(thread->path) == ACTIVITY_MPI;

    thread->unplaced_ns[is_inside] += waited_ns;
    thread->unblamed_ns += waited_ns;
    round->saw_wait_for_core |= is_notable;
}

/* Sets is_asleep and the path. */
static void look_for_sleep(struct rank_profile *profile, struct profiled_thread *thread)
{
    pid_t pid = profile->tracee->pid;
    struct sleeper sleeper;
    struct schedstat after;
    int status = sleeper__find(pid, thread->tid, &sleeper);

    thread->is_asleep = !status;
    if (status == -EPERM || status == -EACCES)
        profile->unavailable = g_intern_static_string(
            "threads that are off their CPU may not be looked at; see kernel.yama.ptrace_scope");
    if (status)
        return;

    g_autofree u8 *stack G_GNUC_UNUSED = space__copy_stack(profile->tracee->space, &sleeper.thread);
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(struct frame));

    python__read_frames(profile->tracee->python, thread->tid, MAX_WALK_DEPTH, frames);
    sleeper.thread.may_have_run =
        procfs__schedstat(pid, thread->tid, &after) || after.slices != thread->seen.slices;
    thread->awaits_tracer = !rank_profile__walk(profile, thread, &sleeper.thread,
                                                causes__of_sleep(pid, thread->tid, sleeper.call));
    if (sleeper.thread.may_have_run)
        g_array_set_size(frames, 0);
    if (profile->tracee->python)
        stack_path__use_python(thread->path, profile->tracee, frames, frames->len < MAX_WALK_DEPTH);
    rank_profile__note_kernel(thread, sleeper.call);
}

/* MPI's helper threads wake now and then, and are not worth quick polls. */
static bool naps(const struct rank_profile *profile, const struct profiled_thread *thread,
                 struct schedstat since, u64 interval_ns)
{
    const struct lane *lane = lane_of(profile, thread);

    return (thread->tid == profile->tracee->pid ||
            lane->running_ns > lane->watched_ns / NOTABLE_PART) &&
           (thread->is_asleep ||
            since.running_ns + since.runnable_ns + ACCOUNTING_LAG_NS < interval_ns);
}

/* A fast disk answers while the tracer wakes, so polls would miss nearly all such sleeps. */
static u64 brief_sleeps_ns(struct schedstat since, u64 interval_ns)
{
    u64 asleep_ns = less(interval_ns, since.running_ns + since.runnable_ns);

    return since.slices > interval_ns / MILLISECOND_NS && asleep_ns > interval_ns / NOTABLE_PART &&
                   asleep_ns < since.slices * BRIEF_SLEEP_NS
               ? asleep_ns
               : 0;
}

static void add_sleep(struct rank_profile *profile, struct profiled_thread *thread, u64 time_ns,
                      u64 deviation_ns)
{
    lane_of(profile, thread)->polled_asleep_ns += time_ns;
    if (!thread->awaits_tracer)
        rank_profile__add(profile, thread, thread->path, time_ns, deviation_ns);
}

/*
 * Of an interval that reaches into MPI_Init or MPI_Finalize. Those sleep much, so the kernel's
 * accounts of it say little about the part within the wall time.
 */
static void add_edge(struct rank_profile *profile, struct profiled_thread *thread, u64 inside_ns,
                     u64 waited_ns, struct poll_round *round)
{
    if (thread->is_asleep && rank_profile__measures(profile, round->now_ns)) {
        lane_of(profile, thread)->watched_ns += inside_ns;
        add_sleep(profile, thread, inside_ns, inside_ns);
    }
    if (waited_ns)
        note_wait_for_core(profile, thread, waited_ns, inside_ns, round);
}

/* Returns whether the thread still exists. */
static bool poll_thread(struct rank_profile *profile, struct profiled_thread *thread,
                        struct poll_round *round)
{
    struct schedstat before = thread->seen;
    u64 interval_ns = thread->polled_ns ? round->now_ns - thread->polled_ns : 0;

    if (thread->is_asleep && !round->is_last &&
        interval_ns < MIN((round->now_ns - thread->woke_ns) / IDLE_PAUSE, LONGEST_PAUSE_NS))
        return true;
    if (procfs__schedstat(profile->tracee->pid, thread->tid, &thread->seen))
        return errno != ENOENT && errno != ESRCH;
    /* A kernel without these accounts shows zeros. */
    if (!thread->polled_ns || thread->seen.slices < before.slices) {
        thread->credit_ns = CLOCK_ALLOWANCE_NS;
        before = thread->seen;
    }
    thread->polled_ns = round->now_ns;

    struct schedstat since = {thread->seen.running_ns - before.running_ns,
                              thread->seen.runnable_ns - before.runnable_ns,
                              thread->seen.slices - before.slices};
    bool slept_through = thread->is_asleep && !since.slices && thread->seen.slices;

    if (!slept_through) {
        thread->woke_ns = round->now_ns;
        profile->has_run = true;
        round->busy_threads += since.running_ns > interval_ns / NOTABLE_PART;
        look_for_sleep(profile, thread);
        round->saw_nap |= naps(profile, thread, since, interval_ns);
    }

    u64 inside_ns = rank_profile__measured_ns(profile, round->now_ns - interval_ns, round->now_ns);

    if (!inside_ns || inside_ns < interval_ns) {
        thread->sampled_ns = 0;
        if (inside_ns)
            add_edge(profile, thread, inside_ns,
                     (u64)((double)since.runnable_ns * (double)inside_ns / (double)interval_ns),
                     round);
        if (round->uses_thread_clocks && !thread->clock)
            mind_clock(profile, thread, (struct schedstat){0}, 0, round->period_ns);
        return true;
    }
    lane_of(profile, thread)->sampled_running_ns += thread->sampled_ns;
    thread->sampled_ns = 0;
    lane_of(profile, thread)->watched_ns += interval_ns;
    lane_of(profile, thread)->running_ns += since.running_ns;
    lane_of(profile, thread)->runnable_ns += since.runnable_ns;
    u64 brief_ns = brief_sleeps_ns(since, interval_ns);

    if (brief_ns) {
        lane_of(profile, thread)->polled_asleep_ns += brief_ns;
        rank_profile__add_brief_sleeps(profile, thread, brief_ns);
    } else if (thread->is_asleep) {
        add_sleep(profile, thread, interval_ns, slept_through ? 0 : interval_ns);
    }
    if (since.runnable_ns)
        note_wait_for_core(profile, thread, since.runnable_ns, interval_ns, round);
    if (round->uses_thread_clocks)
        mind_clock(profile, thread, since, interval_ns, round->period_ns);
    return true;
}

void thread_poll__rank(struct rank_profile *profile, struct poll_round *round)
{
    if (profile->has_run && round->now_ns >= profile->listed_ns + LISTING_NS) {
        g_autoptr(GArray) tids = procfs__threads(profile->tracee->pid);

        FOR_EACH_ELEMENT (pid_t, tid, tids)
            rank_profile__thread(profile, *tid);
        profile->listed_ns = round->now_ns;
        profile->has_run = false;
    }
    FOR_EACH_THREAD (thread, profile) {
        if (poll_thread(profile, thread, round))
            continue;
        rank_profile__flush_waits(profile, thread);
        g_hash_table_iter_remove(&thread_position);
    }
}

void thread_poll__add_cpus(const struct rank_profile *profile, cpu_set_t *cpus)
{
    cpu_set_t allowed;

    FOR_EACH_THREAD (thread, profile) {
        /* MPI's helper threads are often free to run anywhere, and do not. */
        bool is_idle = thread->is_asleep && thread->tid != profile->tracee->pid &&
                       lane_of(profile, thread)->running_ns < MILLISECOND_NS;

        if (!is_idle && !sched_getaffinity(thread->tid, sizeof(allowed), &allowed))
            CPU_OR(cpus, cpus, &allowed);
    }
}
