#include "capture/sample/sampler.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "capture/kernel/shares.h"
#include "capture/sample/sampling.h"
#include "capture/state/python_places.h"
#include "os/procfs.h"

#define MAX_SAMPLES_PER_SECOND 2000 /* on the node, to bound the tracer's own CPU time */

#define DRAIN_TICK_NS (36 * MILLISECOND_NS) /* the ring holds that many of the largest samples */
#define SLEEPER_TICK_NS (10 * MILLISECOND_NS)
/* A thread that naps in MPI is worth quick ticks for this long after it was last seen to. */
#define SLEEPER_MEMORY_NS (500 * MILLISECOND_NS)
#define ENOUGH_TICKS                                                                               \
    500 /* in the time sampled so far, for a share to be good to about 2 points                    \
         */

struct sampler {
    struct ring_buffer *samples;
    struct bpf_link *switch_link, *sleepers_link;
    GHashTable *tracees; /* being sampled, by tracee id */
    bool has_newcomers;
    u64 last_tick_ns, sleeper_seen_ns, newcomer_ns;
    /* By view: the departure in which it was found asleep outside MPI, since the last switch. */
    u32 idle_departures[MAX_THREADS];
    s32 drained_bytes[MAX_ACCOUNTS];
};

static struct tracee *sampled_tracee(const struct session *session, u32 tracee_id)
{
    return g_hash_table_lookup(session->sampler->tracees, GUINT_TO_POINTER(tracee_id));
}

static struct thread_snapshot snapshot_of(const struct user_registers *registers)
{
    return (struct thread_snapshot){
        .pc = registers->pc, .sp = registers->sp, .fp = registers->fp, .link = registers->link};
}

struct thread_snapshot sampler__snapshot(const struct sample *sample, size_t size)
{
    struct thread_snapshot snapshot = snapshot_of(&sample->registers);

    snapshot.stack = sample->stack;
    snapshot.stack_bytes = size - offsetof(struct sample, stack);
    return snapshot;
}

static int on_sample(void *context, void *data, size_t size)
{
    struct session *session = context;
    const struct sample *sample = data;
    struct tracee *tracee = sampled_tracee(session, sample->tracee_id);
    struct thread_snapshot snapshot = sampler__snapshot(sample, size);
    struct sampled_thread *thread;
    u32 depth;

    session->sampler->drained_bytes[sample->tracee_id % MAX_ACCOUNTS] +=
        RING_ENTRY_BYTES((s32)size);
    if (!tracee)
        return 0;
    thread = sampling__thread(tracee, sample->view);
    thread->departures = 0;
    attributor__find(tracee->sampling->attributor, &snapshot, &thread->last);
    if (attribution__cut_at_python(&thread->last, tracee, &depth))
        python_places__add_sampled(tracee, &sample->python, depth, &thread->last.caller);
    sampling__account(tracee, sample->view, sample->time_ns, tracee->sampling->period_ns,
                      sample->outside_ns);
    sampling__keep_stack(tracee, sample->view, &snapshot, sample->time_ns);
    return 0;
}

/* The room is given back only afterwards, or one user's threads could keep this from ending. */
static void drain(const struct session *session)
{
    s32 *bytes = session->sampler->drained_bytes;

    ring_buffer__consume(session->sampler->samples);
    for (u32 account = 0; account < MAX_ACCOUNTS; account++) {
        shares__give_back_bytes(session->kernel, samples_room, account, bytes[account]);
        bytes[account] = 0;
    }
}

static bool prepare(struct session *session)
{
    const struct kernel *kernel = session->kernel;
    struct sampler *sampler = session->sampler;

    if (!sampler) {
        sampler = session->sampler = g_new0(struct sampler, 1);
        sampler->tracees = g_hash_table_new(NULL, NULL);
        sampler->samples = ring_buffer__new(MAP_FD(kernel, samples), on_sample, session, NULL);
        sampler->sleepers_link = bpf_program__attach(kernel->skeleton->progs.find_sleepers);
    }
    if (!sampler->switch_link) {
        sampler->switch_link = bpf_program__attach(kernel->skeleton->progs.on_switch);
        sampler->last_tick_ns = clock__now_ns();
    }
    return sampler->samples && sampler->sleepers_link && sampler->switch_link;
}

static u64 choose_period_ns(const struct tracee *tracee)
{
    const struct session *session = tracee->session;
    u64 ranks = MAX((s32)session->tracees->len, tracee->local_ranks);
    u64 busy_ranks = MIN(ranks, (u64)sysconf(_SC_NPROCESSORS_ONLN));
    u64 affordable_ns = (u64)((double)sampler__cost_ns(session) * 100 /
                              (session->options.budget_percent * SAMPLING_BUDGET_SHARE));

    return MAX(MAX(SHORTEST_SAMPLING_PERIOD_NS, affordable_ns),
               busy_ranks * SECOND_NS / MAX_SAMPLES_PER_SECOND) |
           1;
}

static int start_clock(struct tracee *tracee, pid_t tid)
{
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof(attributes),
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = tracee->sampling->period_ns,
        .disabled = true,
        .inherit = true,
        .inherit_thread = true,
    };
    int event = syscall(SYS_perf_event_open, &attributes, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
    struct bpf_link *link;

    if (event < 0)
        return errno == ESRCH ? 0 : -errno;
    link = bpf_program__attach_perf_event(tracee->session->kernel->skeleton->progs.on_clock, event);
    if (!link) {
        int status = -errno;

        close(event);
        return status;
    }
    g_array_append_val(tracee->sampling->clock_links, link);
    return 0;
}

void sampler__start(struct tracee *tracee)
{
    struct session *session = tracee->session;
    int status;

    if (tracee->process->sampled || tracee->by_agent)
        return;
    if (!tracee->sampling) {
        tracee->sampling = sampling__new(tracee);
        tracee->sampling->period_ns = sampler__own_period_ns(choose_period_ns(tracee), tracee->id);
    }
    status = prepare(session) ? 0 : -errno;
    tracee->process->sampled = true;

    g_autoptr(GArray) threads = procfs__threads(tracee->pid);

    for (guint i = 0; i < threads->len && !status; i++)
        status = start_clock(tracee, g_array_index(threads, pid_t, i));
    if (status) {
        tracee->process->losses[LOSS_SAMPLES]++;
        record__add_note(tracee->job->record,
                         "Time in calls without probes is missing: sampling failed (%s).",
                         g_strerror(-status));
    }
    g_hash_table_insert(session->sampler->tracees, GUINT_TO_POINTER(tracee->id), tracee);
    session->sampler->has_newcomers = true;
    g_source_set_ready_time(session->ticker, 0);
}

void sampler__note_switch(struct tracee *tracee, u64 now_ns)
{
    if (!tracee->sampling)
        return;
    tracee->sampling->switched_ns = now_ns;
    memset(tracee->session->sampler->idle_departures, 0,
           tracee->session->kernel->state->views_used * sizeof(u32));
}

void sampler__stop(struct tracee *tracee)
{
    struct sampler *sampler = tracee->session->sampler;

    if (!tracee->process || !tracee->process->sampled)
        return;
    if (sampler->samples)
        drain(tracee->session);
    tracee->process->sampled = false;
    for (guint i = 0; i < tracee->sampling->clock_links->len; i++)
        bpf_link__destroy(g_array_index(tracee->sampling->clock_links, struct bpf_link *, i));
    g_array_set_size(tracee->sampling->clock_links, 0);
    g_hash_table_remove(sampler->tracees, GUINT_TO_POINTER(tracee->id));
    /* This one runs on every context switch of the node. */
    if (!g_hash_table_size(sampler->tracees))
        g_clear_pointer(&sampler->switch_link, bpf_link__destroy);
}

void sampler__forget(struct tracee *tracee)
{
    g_clear_pointer(&tracee->sampling, sampling__free);
}

void sampler__free(struct session *session)
{
    struct sampler *sampler = g_steal_pointer(&session->sampler);

    if (!sampler)
        return;
    ring_buffer__free(sampler->samples);
    bpf_link__destroy(sampler->sleepers_link);
    g_hash_table_unref(sampler->tracees);
    g_free(sampler);
}

static void find_sleepers(struct sampler *sampler)
{
    int iterator = bpf_iter_create(bpf_link__fd(sampler->sleepers_link));
    char unused;

    /* The program writes nothing, but reading is what runs it. */
    while (read(iterator, &unused, 1) < 0 && errno == EAGAIN)
        continue;
    close(iterator);
}

/* Samples a thread that is off its CPU. Returns whether it has gone to sleep in MPI anew. */
static bool sample_sleeper(struct tracee *tracee, u32 index, u64 now_ns, u64 weight_ns)
{
    const struct thread_view *live = &tracee->session->kernel->views[index];
    struct thread_view view = *live;
    struct thread_snapshot snapshot = snapshot_of(&view.registers);
    struct sampled_thread *thread = sampling__thread(tracee, index);
    bool is_new = thread->departures != view.departures;
    u32 depth;

    if (tracee->process->marks.paused)
        return false;
    if (!(view.departures & 1) || is_in_probed_call(tracee->process, &view) || view.waiting_for)
        return false;
    if (!is_new && thread->last.outside) {
        thread->outside_ns = now_ns;
        if (now_ns > tracee->sampling->switched_ns)
            tracee->session->sampler->idle_departures[index] = view.departures;
        return false;
    }
    if (is_new) {
        attributor__find(tracee->sampling->attributor, &snapshot, &thread->last);
        if (attribution__cut_at_python(&thread->last, tracee, &depth))
            python_places__add_current(tracee, view.tid, depth, &thread->last.caller);
        thread->departures = view.departures;
        /* It woke during the walk, and may have changed the stack under it. */
        if (__atomic_load_n(&live->departures, __ATOMIC_ACQUIRE) != view.departures)
            return false;
    }
    sampling__account(tracee, index, now_ns, weight_ns, view.outside_ns);
    if (is_new || !thread->kept.stack || !thread->call.site)
        sampling__keep_stack(tracee, index, &snapshot, now_ns);
    /* A copy made after it woke does not belong to those registers. */
    if (thread->kept_ns == now_ns &&
        __atomic_load_n(&live->departures, __ATOMIC_ACQUIRE) != view.departures)
        g_free((void *)g_steal_pointer(&thread->kept.stack));
    return is_new && thread->last.function;
}

static u64 next_tick_ns(const struct sampler *sampler, u64 now_ns)
{
    u64 tick_ns = DRAIN_TICK_NS;

    if (now_ns < sampler->sleeper_seen_ns + SLEEPER_MEMORY_NS)
        tick_ns = CLAMP((now_ns - sampler->newcomer_ns) / ENOUGH_TICKS, SLEEPER_TICK_NS, tick_ns);
    return (u64)((double)tick_ns * g_random_double_range(0.8, 1.2));
}

u64 sampler__tick(struct session *session, u64 now_ns)
{
    struct sampler *sampler = session->sampler;
    const struct kernel *kernel = session->kernel;

    if (!sampler || !sampler->switch_link || !sampler->samples || !sampler->sleepers_link)
        return UINT64_MAX;
    if (sampler->has_newcomers) {
        find_sleepers(sampler);
        sampler->newcomer_ns = now_ns;
    }
    sampler->has_newcomers = false;
    FOR_EACH (struct tracee, tracee, session->tracees) {
        if (tracee->sampling)
            tracee->sampling->is_needed = tracee->mpi_probes && (tracee->coverage.any_off ||
                                                                 tracee->process->has_unseen_exits);
    }
    for (u32 index = 0; index < kernel->state->views_used; index++) {
        const struct thread_view *view = &kernel->views[index];
        bool is_idle =
            (view->departures & 1) && view->departures == sampler->idle_departures[index];
        struct tracee *tracee =
            view->exit_ns || is_idle ? NULL : sampled_tracee(session, view->tracee_id);

        if (!tracee)
            continue;
        if (sample_sleeper(tracee, index, now_ns, now_ns - sampler->last_tick_ns))
            sampler->sleeper_seen_ns = now_ns;

        const struct sampled_thread *thread = sampling__thread(tracee, index);

        if (MAX(view->outside_ns, thread->outside_ns) <= tracee->sampling->switched_ns)
            tracee->sampling->is_needed = true;
    }
    sampler->last_tick_ns = now_ns;
    drain(session);
    FOR_EACH (struct tracee, tracee, session->tracees) {
        if (tracee->sampling && !tracee->sampling->is_needed)
            sampler__stop(tracee);
    }
    return next_tick_ns(sampler, now_ns);
}
