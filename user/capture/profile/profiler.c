#include "capture/profile/profiler.h"

#include <errno.h>

#include "base/clock.h"
#include "base/saturating.h"
#include "capture/agent/mirror.h"
#include "capture/budget/governor.h"
#include "capture/profile/cpu_clocks.h"
#include "capture/profile/task_survey.h"
#include "capture/profile/thread_poll.h"
#include "capture/sample/sampler.h"

#define MAX_SAMPLES_PER_SECOND 4000 /* on the node, to bound the tracer's own CPU time */
/* A short job needs its samples close together. The period doubles at this age and at twice it. */
#define YOUNG_NS (2 * SECOND_NS)
/* Waking is most of the tracer's own cost, and on a full node a rank pays for it. In periods: */
#define QUICK_TICK 3
#define SLOW_TICK 11 /* the ring holds so many of the largest samples */
#define SLOWEST_TICK_NS (100 * MILLISECOND_NS)
#define POLLING_NS_PER_RANK (4 * MILLISECOND_NS)
#define NAP_MEMORY_NS (2 * SECOND_NS)
#define PLACING_NS (250 * MILLISECOND_NS)
/* Times the CPU time of the last one. */
#define POLL_PAUSE 100
#define SURVEY_PAUSE 100
#define SAMPLES_PER_ROUND 16 /* of one CPU, for blaming rivals */

struct profiler {
    struct session *session;
    GSource *ticker;
    GHashTable *profiles; /* being sampled, by tracee id */
    struct cpu_clocks *cpu_clocks;
    u64 period_ns, next_poll_ns, placed_ns, nap_ns;
    u32 busy_threads;
    GArray *cpu_users; /* in this round */
    u64 round_end_ns;
    GHashTable *survey;
    bool wants_survey;
};

#define FOR_EACH_PROFILE(profile, profiler)                                                        \
    FOR_EACH (struct tracee, profile##_tracee, (profiler)->session->tracees)                       \
        for (struct rank_profile * (profile) = profile##_tracee->profile;                          \
             (profile) && !(profile)->is_stopped; (profile) = NULL)

static int on_cpu_sample(void *context, void *data, size_t size)
{
    struct profiler *profiler = context;
    const struct sample *sample = data;
    const struct sampled_task *task = &sample->task;
    struct rank_profile *profile =
        g_hash_table_lookup(profiler->profiles, GUINT_TO_POINTER(sample->tracee_id));
    struct cpu_user user = {(pid_t)task->pid,
                            (pid_t)task->tid,
                            task->uid,
                            task->cpu,
                            task->is_kernel_thread,
                            .time_ns = sampler__own_period_ns(profiler->period_ns, task->cpu)};

    memcpy(user.name, task->name, sizeof(user.name) - 1);
    cpu_users__add(profiler->cpu_users, &user);
    if (profile)
        rank_profile__take_sample(
            profile,
            &(struct clock_sample){user.tid,
                                   user.cpu,
                                   sample->time_ns,
                                   {task->system_call, {task->first_argument}},
                                   sampler__snapshot(sample, size),
                                   &sample->python,
                                   task->is_in_kernel},
            user.time_ns);
    return 0;
}

static void drain(struct profiler *profiler)
{
    FOR_EACH_PROFILE (profile, profiler) {
        mirror__refresh_span(profile->tracee);
        thread_poll__drain(profile, profiler->period_ns);
    }
    if (profiler->cpu_clocks)
        cpu_clocks__drain(profiler->cpu_clocks);
}

static u64 choose_period_ns(const struct profiler *profiler, u64 now_ns)
{
    u64 period_ns = SHORTEST_SAMPLING_PERIOD_NS, age_ns = G_MAXUINT64;
    u64 python_ns = 0;
    double budget = 1;

    FOR_EACH_PROFILE (profile, profiler) {
        age_ns = MIN(age_ns, less(now_ns, profile->began_ns));
        python_ns = MAX(python_ns, profile->tracee->process->python_sample_ns);
        budget = MIN(budget, governor__budget(profile->tracee));
    }
    while (period_ns * MAX_SAMPLES_PER_SECOND < profiler->busy_threads * SECOND_NS)
        period_ns *= 2;
    period_ns <<= MIN(age_ns / YOUNG_NS, 2);
    while ((double)period_ns * budget * SAMPLING_BUDGET_SHARE <
           (double)(sampler__cost_ns(profiler->session) + python_ns))
        period_ns *= 2;
    return period_ns;
}

static void note_failure(const struct profiler *profiler, int status)
{
    g_autofree char *cause = g_strdup_printf(
        "the kernel refused a clock, so running threads have no samples: %s", g_strerror(-status));

    FOR_EACH_PROFILE (profile, profiler)
        profile->unavailable = g_intern_string(cause);
}

/* The rings must be empty, since a sample does not tell its period. */
static void place_clocks(struct profiler *profiler, u64 now_ns)
{
    u64 period_ns = choose_period_ns(profiler, now_ns);
    cpu_set_t cpus;

    CPU_ZERO(&cpus);
    FOR_EACH_PROFILE (profile, profiler) {
        if (profiler->cpu_clocks)
            thread_poll__add_cpus(profile, &cpus);
        FOR_EACH_THREAD (thread, profile)
            if (thread->clock && period_ns != profiler->period_ns)
                thread_clock__set_period(thread->clock,
                                         sampler__own_period_ns(period_ns, thread->tid));
    }

    int status =
        profiler->cpu_clocks ? cpu_clocks__place(profiler->cpu_clocks, &cpus, period_ns) : 0;

    if (status)
        note_failure(profiler, status);
    profiler->period_ns = period_ns;
    profiler->placed_ns = now_ns;
}

static void blame_rivals(struct profiler *profiler, u64 now_ns)
{
    u64 cpu_before_ns = clock__read_ns(CLOCK_THREAD_CPUTIME_ID);
    bool is_first_survey = !profiler->cpu_clocks && !profiler->survey;

    if (!profiler->cpu_clocks && profiler->wants_survey)
        task_survey__take(&profiler->survey, profiler->cpu_users);
    else
        g_clear_pointer(&profiler->survey, g_hash_table_unref);
    profiler->wants_survey = false;
    profiler->round_end_ns =
        now_ns + MAX(SAMPLES_PER_ROUND * profiler->period_ns,
                     SURVEY_PAUSE * (clock__read_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_before_ns));
    /* It has nothing to compare with, so the waits so far are left to the next. */
    if (is_first_survey && profiler->survey)
        return;
    FOR_EACH_PROFILE (profile, profiler) {
        FOR_EACH_THREAD (thread, profile) {
            if (thread->unblamed_ns)
                rivals__blame(&profile->rivals, profiler->cpu_users, thread->tid, thread->cpu,
                              thread->unblamed_ns);
            thread->unblamed_ns = 0;
        }
    }
    g_array_set_size(profiler->cpu_users, 0);
}

static struct poll_round new_round(const struct profiler *profiler, bool is_last)
{
    return (struct poll_round){clock__now_ns(), profiler->period_ns,
                               !kernel__has_bpf(profiler->session->kernel), .is_last = is_last};
}

static void poll_threads(struct profiler *profiler)
{
    u64 cpu_before_ns = clock__read_ns(CLOCK_THREAD_CPUTIME_ID);
    struct poll_round round = new_round(profiler, false);

    FOR_EACH_PROFILE (profile, profiler)
        thread_poll__rank(profile, &round);
    profiler->busy_threads = MIN(round.busy_threads, g_get_num_processors());
    profiler->wants_survey |= round.saw_wait_for_core;
    if (round.saw_nap)
        profiler->nap_ns = round.now_ns;

    /* The first walks of a stack ask the parsers, and later ones do not. */
    u64 cost_ns = clock__read_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_before_ns;
    u64 slowing = profiler->period_ns / SHORTEST_SAMPLING_PERIOD_NS;

    profiler->next_poll_ns =
        round.now_ns +
        MIN(POLL_PAUSE * cost_ns, g_hash_table_size(profiler->profiles) * POLLING_NS_PER_RANK) *
            MIN(slowing, 4);
}

static u64 next_tick_ns(const struct profiler *profiler, u64 now_ns)
{
    u64 periods = profiler->cpu_clocks ? SLOW_TICK : THREAD_CLOCK_SAMPLES - 2;

    if (now_ns < profiler->nap_ns + NAP_MEMORY_NS)
        periods = QUICK_TICK;

    u64 tick_ns = MIN(periods * profiler->period_ns, SLOWEST_TICK_NS);

    return (u64)((double)tick_ns * g_random_double_range(0.8, 1.2));
}

static gboolean tick(GSource *ticker, GSourceFunc unused G_GNUC_UNUSED, gpointer data)
{
    struct profiler *profiler = data;
    u64 now_ns = clock__now_ns();

    drain(profiler);
    if (now_ns >= profiler->placed_ns + PLACING_NS)
        place_clocks(profiler, now_ns);
    if (now_ns >= profiler->next_poll_ns)
        poll_threads(profiler);
    if (now_ns >= profiler->round_end_ns)
        blame_rivals(profiler, now_ns);
    g_source_set_ready_time(ticker, (gint64)((now_ns + next_tick_ns(profiler, now_ns)) / 1000));
    return G_SOURCE_CONTINUE;
}

static struct profiler *new_profiler(struct session *session)
{
    static GSourceFuncs ticking = {.dispatch = tick};
    struct profiler *profiler = g_new0(struct profiler, 1);

    profiler->session = session;
    profiler->profiles = g_hash_table_new(NULL, NULL);
    profiler->cpu_users = g_array_new(FALSE, FALSE, sizeof(struct cpu_user));
    profiler->period_ns = SHORTEST_SAMPLING_PERIOD_NS;
    if (kernel__has_bpf(session->kernel))
        profiler->cpu_clocks = cpu_clocks__new(session->kernel, on_cpu_sample, profiler);
    profiler->ticker = g_source_new(&ticking, sizeof(GSource));
    g_source_set_callback(profiler->ticker, NULL, profiler, NULL);
    g_source_attach(profiler->ticker, NULL);
    return profiler;
}

static void free_profiler(struct session *session)
{
    g_autofree struct profiler *profiler = g_steal_pointer(&session->profiler);

    g_source_destroy(profiler->ticker);
    g_source_unref(profiler->ticker);
    g_clear_pointer(&profiler->cpu_clocks, cpu_clocks__free);
    g_clear_pointer(&profiler->survey, g_hash_table_unref);
    g_hash_table_unref(profiler->profiles);
    g_array_unref(profiler->cpu_users);
}

void profiler__start(struct tracee *tracee)
{
    struct session *session = tracee->session;

    if (session->options.no_profile || tracee->profile || tracee->exited || tracee->left_ns)
        return;

    struct profiler *profiler = session->profiler = session->profiler ?: new_profiler(session);

    tracee->profile = rank_profile__new(tracee);
    tracee->process->profiled = true;
    g_hash_table_insert(profiler->profiles, GUINT_TO_POINTER(tracee->id), tracee->profile);
    profiler->placed_ns = profiler->next_poll_ns = 0;
    g_source_set_ready_time(profiler->ticker, 0);
}

void profiler__catch_up(struct session *session)
{
    if (session->profiler)
        drain(session->profiler);
}

void profiler__stop(struct tracee *tracee)
{
    struct profiler *profiler = tracee->session->profiler;
    struct rank_profile *profile = tracee->profile;

    if (!profile || profile->is_stopped)
        return;
    tracee->process->profiled = false;
    drain(profiler);
    if (!tracee->exited) {
        struct poll_round round = new_round(profiler, true);

        thread_poll__rank(profile, &round);
    }
    if (profiler->cpu_clocks)
        blame_rivals(profiler, clock__now_ns());
    FOR_EACH_THREAD (thread, profile)
        rank_profile__flush_waits(profile, thread);
    g_hash_table_remove_all(profile->threads);
    profile->is_stopped = true;
    g_hash_table_remove(profiler->profiles, GUINT_TO_POINTER(tracee->id));
    if (!g_hash_table_size(profiler->profiles))
        free_profiler(tracee->session);
}

void profiler__forget(struct tracee *tracee)
{
    g_clear_pointer(&tracee->profile, rank_profile__free);
}
