#include "capture/lifecycle/tracee.h"

#include <errno.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/log.h"
#include "capture/agent/mirror.h"
#include "capture/budget/calibration.h"
#include "capture/budget/governor.h"
#include "capture/harvest/variables.h"
#include "capture/kernel/task_counters.h"
#include "capture/lifecycle/inspect.h"
#include "capture/lifecycle/jobs.h"
#include "capture/lifecycle/teardown.h"
#include "capture/lifecycle/translators.h"
#include "capture/links/closer.h"
#include "capture/probes/coverage.h"
#include "capture/state/code_roles.h"
#include "capture/state/slots.h"
#include "capture/state/untraced.h"
#include "capture/state/usage.h"
#include "os/exit_notifier.h"
#include "os/procfs.h"

struct module *tracee__find_library(struct space *space)
{
    size_t count;
    const struct mapping *mappings = space__mappings(space, &count);
    struct module *unknown = NULL;

    for (size_t i = 0; i < count; i++) {
        if (mappings[i].gone || !library__is_mpi(mappings[i].module))
            continue;
        if (library__is_known(mappings[i].module))
            return mappings[i].module;
        /* A tool is in the program or is loaded before MPI, and libraries are mapped downwards. */
        if (!unknown || module__is_program(unknown))
            unknown = mappings[i].module;
    }
    return unknown;
}

bool tracee__library_may_be_tool(const struct tracee *tracee)
{
    const struct process *process = tracee->process;

    return tracee->library && !library__is_known(tracee->library) && !process->began_init &&
           !(process->start_ns && process->hit_count);
}

/* Ranks of other jobs count too, and a launcher may not say how many it starts. */
static void count_local_ranks(struct tracee *newcomer, s32 expected)
{
    s32 present = 0;

    FOR_EACH (struct tracee, tracee, newcomer->session->tracees)
        present += tracee->library == newcomer->library && !tracee->exited;
    FOR_EACH (struct tracee, tracee, newcomer->session->tracees) {
        if (tracee->library == newcomer->library)
            tracee->local_ranks = MAX(present, expected);
    }
}

static void on_exit_of_process(void *tracee)
{
    tracee__end(tracee);
}

static bool start_tracing(struct tracee *tracee, const struct adoption *adoption, GError **error)
{
    struct session *session = tracee->session;
    int status = tracee->exit_notifier ? 0 : -errno;

    if (tracee->library && translators__is_at_work(tracee->pid, tracee->space))
        return translators__refuse(tracee->pid, error);
    if (tracee->by_agent && tracee->library && module__is_program(tracee->library))
        return fail(error,
                    "cannot trace process %d: it has MPI linked in, where only probes reach, "
                    "and they need privilege; link MPI dynamically, or use sudo",
                    tracee->pid);
    if (!status)
        status = launcher__identify(tracee->pid, &tracee->identity);
    tracee->process = status ? NULL : slots__take(session, tracee->identity.uid);
    if (!status && !tracee->process)
        return fail(error, "cannot trace process %d: %sthe limit of %u processes is reached",
                    tracee->pid, session->kernel->user_share ? "its user's share of " : "",
                    session->kernel->process_slots);
    if (!status) {
        tracee->id = tracee->process->tracee_id;
        tracee->process->without_mpi = !tracee->library;
        status = slots__bind(session, tracee->pid, tracee->process, adoption->with_children);
    }
    if (status)
        return fail(error, "cannot trace process %d: %s", tracee->pid, g_strerror(-status));
    count_local_ranks(tracee, adoption->local_ranks ?: tracee->identity.local_size);
    governor__publish_costs(tracee);
    jobs__add(tracee);
    variables__publish(tracee);
    if (!tracee->library)
        return true;
    code_roles__publish(tracee);
    /* Or a running rank's first call would be held while the rest of its probes are placed. */
    tracee->process->frozen =
        adoption->local_ranks && library__init_state(tracee->library, tracee->space) == INIT_DONE;
    if (!tracee->by_agent && !coverage__open(tracee, error))
        return false;
    inspect__rescan(tracee);
    tracee->process->frozen = false;
    return true;
}

/* Such a process waits at the gate before it runs any MPI code. */
static bool has_agent(const struct space *space)
{
    size_t count;
    const struct mapping *mappings = space__mappings(space, &count);

    for (size_t i = 0; i < count; i++) {
        if (code_roles__is_agent(mappings[i].module))
            return true;
    }
    return false;
}

struct tracee *tracee__adopt(struct session *session, const struct adoption *adoption,
                             GError **error)
{
    struct tracee *tracee = g_new0(struct tracee, 1);

    if (adoption->library)
        calibration__catch_up(session);
    tracee->session = session;
    tracee->local_ranks = 1;
    tracee->pid = adoption->pid;
    tracee->space = adoption->space;
    tracee->library = adoption->library ? module__ref(adoption->library) : NULL;
    tracee->by_agent = session->options.recorder == RECORDER_AGENT;
    tracee->has_agent = tracee->by_agent ||
                        ((session->gate || adoption->overrides.ticket) && has_agent(tracee->space));
    tracee->from_start = adoption->from_start || tracee->has_agent;
    tracee->overrides = adoption->overrides;
    tracee->world = (struct world){.rank = -1, .size = -1};
    tracee->task_counters = adoption->task_counters;
    if ((tracee->by_agent || session->options.counts_by_task) && !tracee->task_counters)
        tracee->task_counters =
            task_counters__open(&session->options.counters, tracee->pid,
                                tracee->library ? SPAN_THIS_PROGRAM : SPAN_FROM_NOW);
    governor__enrol(tracee);
    g_ptr_array_add(session->tracees, tracee);
    tracee->exit_notifier = exit_notifier__new(tracee->pid, on_exit_of_process, tracee);
    if (!start_tracing(tracee, adoption, error)) {
        tracee__free(tracee);
        return NULL;
    }
    g_source_set_ready_time(session->ticker, 0);
    return tracee;
}

static struct last_usage *last_usage_of(struct tracee *tracee)
{
    return tracee->last_usage = tracee->last_usage ?: g_new0(struct last_usage, 1);
}

void tracee__note_exiting(struct tracee *tracee, int status)
{
    struct last_usage *last = last_usage_of(tracee);

    *last = (struct last_usage){.has_status = true, .wait_status = W_EXITCODE(status, 0)};
    usage__of_running(tracee->pid, &tracee->process->usage, &last->resources);
    last->resources.voluntary_switches = tracee->agent->segment->voluntary_switches;
    last->resources.involuntary_switches = tracee->agent->segment->involuntary_switches;
    last->scheduling = usage__scheduling(tracee->pid, &tracee->process->usage);
    inspect__rescan(tracee);
    exit_notifier__expect(tracee->exit_notifier);
}

static void note_end_of_command(struct tracee *tracee)
{
    struct lineage lineage;

    tracee->inspection.cpus = tracee->inspection.cpus ?: usage__cpu_list(tracee->pid);
    /* One that could not be run gets no record. */
    if (!procfs__lineage(tracee->pid, &lineage) && lineage.has_not_run_exec)
        tracee->process->start_ns = 0;
}

/* NULL if it did, or was killed at the gate, as the ranks of a job that aborts early are. */
static const char *why_agent_did_not_record(const struct tracee *tracee)
{
    const struct agent_link *link = tracee->agent;
    const struct last_usage *last = tracee->last_usage;

    if (!tracee->library || !link || link->segment->state != AGENT_ABSENT)
        return NULL;
    if (link->segment->was_unmappable)
        return "it could not map the agent's memory; see ulimit -v";
    if ((last->has_status && WIFEXITED(last->wait_status)) ||
        clock__now_ns() > link->opened_ns + tracee->session->kernel->state->hold_limit_ns)
        return "it went on without the agent's memory; see ulimit -n and -v";
    return NULL;
}

/* With no BPF to see it, this is all that can still be learned. */
static void find_end(struct tracee *tracee)
{
    struct last_usage *last = last_usage_of(tracee);
    g_autoptr(GError) error = NULL;

    if (usage__of_child(tracee->pid, tracee->io, last))
        note_end_of_command(tracee);
    else if (tracee->exit_notifier)
        last->has_status |= exit_notifier__wait_status(tracee->exit_notifier, &last->wait_status);

    const char *cause = why_agent_did_not_record(tracee);

    if (!cause)
        return;
    fail(&error, "cannot trace process %d: %s", tracee->pid, cause);
    untraced__note(tracee->session, tracee->pid, error);
}

void tracee__end(struct tracee *tracee)
{
    calibration__catch_up(tracee->session); /* a launcher may end without any rank */
    mirror__refresh(tracee);
    if (!kernel__has_bpf(tracee->session->kernel))
        find_end(tracee);
    g_clear_pointer(&tracee->exit_notifier, exit_notifier__free);
    if (!tracee->process->exit_ns)
        tracee->process->exit_ns = clock__now_ns();
    tracee->exited = true;
    slots__unbind(tracee->session, tracee->pid, tracee->process);
    closer__park(!tracee->replaced);
    tracee__detach(tracee);
    closer__park(false);
    jobs__note_exit(tracee);
}

void tracee__freeze(struct tracee *tracee, u64 now_ns)
{
    if (tracee->agent)
        tracee->agent->segment->orders.is_dismissed = true;
    mirror__refresh(tracee);
    task_counters__stop(tracee->task_counters);
    tracee->process->frozen = true;
    tracee->process->counts_unsplit = false;
    tracee->left_ns = now_ns;
}
