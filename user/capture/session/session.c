#include "capture/session/session.h"

#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/saturating.h"
#include "capture/agent/mirror.h"
#include "capture/budget/calibration.h"
#include "capture/budget/governor.h"
#include "capture/budget/mpi_time.h"
#include "capture/collect/buffer_check.h"
#include "capture/collect/open_calls.h"
#include "capture/collect/queues.h"
#include "capture/collect/trace.h"
#include "capture/files/system_calls.h"
#include "capture/harvest/variables.h"
#include "capture/kernel/counters.h"
#include "capture/kernel/task_counters.h"
#include "capture/launch/gate.h"
#include "capture/launch/launchers.h"
#include "capture/launch/preload.h"
#include "capture/lifecycle/inspect.h"
#include "capture/lifecycle/jobs.h"
#include "capture/lifecycle/recent_files.h"
#include "capture/lifecycle/serial.h"
#include "capture/lifecycle/teardown.h"
#include "capture/lifecycle/tracee.h"
#include "capture/sample/sampler.h"
#include "capture/session/discovery.h"
#include "capture/session/events.h"
#include "capture/state/slots.h"
#include "capture/state/untraced.h"
#include "capture/where/stalls.h"
#include "elf/parsers.h"
#include "os/procfs.h"

#define SLOWEST_TICK_NS (250 * MILLISECOND_NS)
/* A call that has been open for this long may have been left by an exception. */
#define SUSPECT_CALL_NS (5 * MILLISECOND_NS)
/* Long enough for any BPF program that is running to finish its bookkeeping. */
#define PROBE_SETTLING_US 500
#define PATIENCE_SHARE 10

static gboolean tick(GSource *ticker, GSourceFunc unused, gpointer data)
{
    struct session *session = data;
    u64 now_ns = clock__now_ns(), delay_ns;

    (void)unused;
    FOR_EACH (struct tracee, tracee, session->tracees)
        mirror__refresh(tracee);
    delay_ns = sampler__tick(session, now_ns);
    delay_ns = MIN(delay_ns, SLOWEST_TICK_NS);

    u64 files_delay_ns = system_calls__tick(session, now_ns);
    u64 governor_delay_ns = governor__tick(session, now_ns);

    delay_ns = MIN(delay_ns, MIN(files_delay_ns, governor_delay_ns));
    FOR_EACH (struct tracee, tracee, session->tracees) {
        u64 rescan_delay_ns = inspect__tick(tracee, now_ns);

        delay_ns = MIN(delay_ns, rescan_delay_ns);
    }
    open_calls__check(session, now_ns - SUSPECT_CALL_NS);
    calibration__tick(session, now_ns);
    queues__tick(session, now_ns);
    stalls__tick(session, now_ns);
    serial__tick(session);

    u64 epoch_delay_ns = jobs__tick(session, now_ns);

    delay_ns = MIN(delay_ns, epoch_delay_ns);
    g_source_set_ready_time(ticker, session->jobs->len ? (gint64)((now_ns + delay_ns) / 1000) : -1);
    return G_SOURCE_CONTINUE;
}

/*
 * A launcher can start while the programs on calls are verified, if its ranks will wait for them.
 * That takes about twice as long as the loading so far, and they must not lose patience.
 */
static bool start_calibration(struct session *session, GError **error)
{
    char **command = session->options.early_command;

    session->calibration_is_due = command && !session->counters &&
                                  launchers__ranks_come_to_gate(command) &&
                                  clock__now_ns() - session->created_ns <
                                      session->kernel->state->hold_limit_ns / PATIENCE_SHARE;
    return session->calibration_is_due || calibration__start(session, error);
}

static bool start_probes(struct session *session, GError **error)
{
    return links__start(&session->kernel->state->attaching_since_ns, error) &&
           buffer_check__start(session, error) &&
           events__start(session, discovery__consider, error) &&
           kernel__trace_processes(session->kernel, error) &&
           counters__start(session->counters, session->kernel, error) &&
           start_calibration(session, error);
}

static bool start(struct session *session, GError **error)
{
    static GSourceFuncs ticking = {.dispatch = tick};
    const struct capture_options *options = &session->options;
    struct settings settings = {
        .stack_depth = MIN(options->stack_depth + options->stack_skip, MAX_STACK_DEPTH),
        .traces_node = options->traces_node,
        .user_share = options->user_share,
        .only_lifecycle = options->mode == MODE_SAMPLE && !options->leaks && !options->pair_count,
        .no_profile = options->no_profile,
        .leaks = options->leaks,
        .check_buffers = options->check_buffers,
        .max_sites = options->max_sites,
        .breakdown = !options->no_breakdown,
        .pcontrol = options->pcontrol,
        .trace = options->trace.settings,
    };

    session->ticker = g_source_new(&ticking, sizeof(GSource));
    g_source_set_callback(session->ticker, NULL, session, NULL);
    g_source_attach(session->ticker, NULL);
    if (!privilege__raise_limits(error))
        return false;
    /* Held threads wait for the tracer, so it must get a CPU promptly on a full node. */
    if (!options->owner.is_set)
        setpriority(PRIO_PROCESS, 0, -20);
    if (options->recorder == RECORDER_AGENT || options->counts_by_task)
        task_counters__fit(&session->options.counters);
    else
        session->counters = counters__open(&session->options.counters);
    settings.counter_events = options->counts_by_task ? 0 : options->counters.event_count;
    session->settings = settings;
    session->kernel = options->recorder == RECORDER_AGENT ? kernel__new_without_bpf(error)
                                                          : kernel__new(&settings, error);
    if (!session->kernel)
        return false;
    if (!kernel__has_bpf(session->kernel))
        preload__share_agent();
    /* Only now, or a user could take a CPU by having programs loaded over and over. */
    if (options->owner.is_set)
        setpriority(PRIO_PROCESS, 0, -20);
    parsers__fit_patience(session->kernel->state->hold_limit_ns);
    catalog__init(&session->catalog, session->kernel, options);
    discovery__start(session);
    return (!kernel__has_bpf(session->kernel) || start_probes(session, error)) &&
           variables__start(session, error) && trace__start(session, error);
}

struct session *session__new(const struct capture_options *options,
                             const struct session_client *client, GError **error)
{
    struct session *session = g_new0(struct session, 1);

    session->created_ns = clock__now_ns();
    session->options = *options;
    session->client = *client;
    session->untraced = untraced__new();
    session->turns = turns__new();
    session->tracees = g_ptr_array_new();
    session->jobs = g_ptr_array_new();
    session->commands = g_array_new(FALSE, FALSE, sizeof(pid_t));
    if (!start(session, error))
        g_clear_pointer(&session, session__free);
    return session;
}

static void expect_command(struct session *session, const char *marker)
{
    session->marker = g_intern_string(marker);
    if (!session->start_delay_ns) {
        session->gate = discovery__open_gate(
            session, marker, session->options.owner.is_set ? session->options.owner.uid : 0);
        session->start_delay_ns = clock__now_ns() - session->created_ns;
    }
}

bool session__follow(struct session *session, pid_t pid, char **command, const char *marker,
                     GError **error)
{
    int status = slots__bind(session, pid, NULL, true);

    g_array_append_val(session->commands, pid);
    expect_command(session, marker);
    if (status)
        return fail(error, "cannot follow process %d: %s", pid, g_strerror(-status));
    serial__follow(session, pid, command);
    return true;
}

void session__follow_family(struct session *session, pid_t pid, const char *marker)
{
    g_autoptr(GArray) family = procfs__family(pid);

    FOR_EACH_ELEMENT (pid_t, member, family)
        slots__bind(session, *member, NULL, true);
    expect_command(session, marker);
}

struct session_status session__status(const struct session *session)
{
    const struct kernel *kernel = session->kernel;
    struct session_status status = {0};
    u64 now_ns = clock__now_ns();

    FOR_EACH (struct tracee, tracee, session->tracees) {
        mirror__refresh(tracee);

        const struct process *process = tracee->process;
        u64 summed_ns = process->mpi_ns;

        if (tracee->exited)
            continue;
        status.ranks++;
        if (!process->start_ns)
            continue;
        for (u32 i = 0; i < kernel->state->views_used && !process->end_ns; i++) {
            struct thread_view view = kernel->views[i];

            if (view.tracee_id == tracee->id && is_in_probed_call(process, &view) &&
                view.start_ns >= process->start_ns && view.start_ns < now_ns)
                summed_ns += (view.exit_ns ?: now_ns) - view.start_ns;
        }

        struct mpi_time time = mpi_time__of(tracee, summed_ns, now_ns);
        u64 wall_ns = (process->end_ns ?: now_ns) - process->start_ns;

        status.calls += process->hit_count;
        status.wall_ns += less(wall_ns, mpi_time__tracing_ns(tracee));
        status.mpi_ns += time.measured_ns + time.sampled_ns;
        status.estimated |= time.sampled_ns != 0;
    }
    return status;
}

void session__snapshot(struct session *session)
{
    FOR_EACH (struct job, job, session->jobs)
        jobs__snapshot(session, job);
}

void session__finish(struct session *session)
{
    u64 now_ns;

    events__drain(session);
    g_clear_pointer(&session->gate, gate__close);
    open_calls__check(session, clock__now_ns());
    sampler__tick(session, clock__now_ns());
    now_ns = clock__now_ns();
    FOR_EACH (struct tracee, tracee, session->tracees) {
        if (!tracee->exited && tracee->process->exit_ns)
            tracee->exited = true;
        else if (!tracee->exited)
            tracee__freeze(tracee, now_ns);
    }
    g_usleep(PROBE_SETTLING_US);
    /* The kernel's wait for each link overlaps with the making of the records. */
    calibration__stop(session);
    session->kernel->state->gone = true;
    FOR_EACH (struct tracee, tracee, session->tracees)
        tracee__detach(tracee);
    while (session->jobs->len)
        jobs__end(session, session->jobs->pdata[0]);
}

void session__free(struct session *session)
{
    g_autoptr(GPtrArray) tracees = g_ptr_array_copy(session->tracees, NULL, NULL);

    counters__free(session->counters);
    if (session->kernel) {
        session->kernel->state->gone = true;
        calibration__stop(session);
        g_clear_pointer(&session->gate, gate__close);
        system_calls__stop(session);
        discovery__stop(session);
        tracee__free_all(session, tracees);
        jobs__tick(session, 0);
        sampler__free(session);
        variables__stop(session);
        events__stop(session);
        trace__stop(session);
        recent_files__release();
        kernel__free(session->kernel);
        links__stop();
    }
    g_source_destroy(session->ticker);
    g_source_unref(session->ticker);
    g_ptr_array_unref(session->tracees);
    g_ptr_array_unref(session->jobs);
    g_array_unref(session->commands);
    untraced__free(session->untraced);
    turns__free(session->turns);
    g_free(session->others_ledger);
    g_free(session);
}
