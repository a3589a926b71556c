#include "capture/lifecycle/tracee.h"

#include <errno.h>
#include <sys/pidfd.h>

#include "agent/settings.h"
#include "base/clock.h"
#include "base/log.h"
#include "capture/budget/governor.h"
#include "capture/collect/buffer_check.h"
#include "capture/collect/epoch_totals.h"
#include "capture/collect/queues.h"
#include "capture/harvest/variables.h"
#include "capture/lifecycle/inspect.h"
#include "capture/lifecycle/jobs.h"
#include "capture/lifecycle/recent_files.h"
#include "capture/lifecycle/translators.h"
#include "capture/probes/markers.h"
#include "capture/probes/mpi_probes.h"
#include "capture/probes/reloads.h"
#include "capture/sample/sampler.h"
#include "capture/state/code_roles.h"
#include "capture/state/slots.h"
#include "os/exit_notifier.h"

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

struct tracee *tracee__find(const struct session *session, pid_t pid)
{
    FOR_EACH (struct tracee, tracee, session->tracees) {
        if (tracee->pid == pid && !tracee->exited)
            return tracee;
    }
    return NULL;
}

s32 tracee__local_ranks(const struct tracee *tracee)
{
    return MAX(tracee->local_ranks, 1);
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

static void free_one(struct tracee *tracee)
{
    g_autoptr(GPtrArray) only = g_ptr_array_new();

    g_ptr_array_add(only, tracee);
    tracee__free_all(tracee->session, only);
}

static void on_exit_of_process(void *tracee)
{
    tracee__end(tracee);
}

static bool start_tracing(struct tracee *tracee, const struct adoption *adoption, GError **error)
{
    struct session *session = tracee->session;
    int status = tracee->pidfd < 0 ? -errno : 0;

    if (tracee->library && translators__is_at_work(tracee->pid, tracee->space))
        return translators__refuse(tracee->pid, error);
    tracee->process = status ? NULL : slots__take(session);
    if (!status && !tracee->process)
        return fail(error, "cannot trace process %d: the limit of %u processes is reached",
                    tracee->pid, session->kernel->process_slots);
    if (!status)
        status = launcher__identify(tracee->pid, &tracee->identity);
    if (!status) {
        tracee->tracee_id = tracee->process->tracee_id;
        tracee->process->without_mpi = !tracee->library;
        status = slots__bind(session, tracee->pid, tracee->process, adoption->with_children);
    }
    if (!status) {
        tracee->exit_notifier = exit_notifier__new(tracee->pidfd, on_exit_of_process, tracee);
        status = tracee->exit_notifier ? 0 : -errno;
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
    if (!mpi_probes__open(tracee, error))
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
        if (!strcmp(module__path(mappings[i].module), "/memfd:" AGENT_FILE_NAME))
            return true;
    }
    return false;
}

struct tracee *tracee__adopt(struct session *session, const struct adoption *adoption,
                             GError **error)
{
    struct tracee *tracee = g_new0(struct tracee, 1);

    tracee->session = session;
    tracee->pid = adoption->pid;
    tracee->space = adoption->space;
    tracee->library = adoption->library ? module__ref(adoption->library) : NULL;
    tracee->has_agent = (session->gate || adoption->overrides.ticket) && has_agent(tracee->space);
    tracee->from_start = adoption->from_start || tracee->has_agent;
    tracee->overrides = adoption->overrides;
    tracee->world = (struct world){.rank = -1, .size = -1};
    tracee->ledger = governor__open_ledger();
    g_ptr_array_add(session->tracees, tracee);
    tracee->pidfd = pidfd_open(tracee->pid, 0);
    if (!start_tracing(tracee, adoption, error)) {
        free_one(tracee);
        return NULL;
    }
    g_source_set_ready_time(session->ticker, 0);
    return tracee;
}

void tracee__detach(struct tracee *tracee)
{
    variables__withdraw(tracee);
    sampler__stop(tracee);
    mpi_probes__close(tracee);
    buffer_check__detach(tracee);
    markers__detach(tracee);
    reloads__detach(tracee);
    g_clear_pointer(&tracee->pair_probes, probe_set__free);
}

void tracee__end(struct tracee *tracee)
{
    g_clear_pointer(&tracee->exit_notifier, exit_notifier__free);
    if (!tracee->process->exit_ns)
        tracee->process->exit_ns = clock__now_ns();
    tracee->exited = true;
    slots__unbind(tracee->session, tracee->pid, tracee->process);
    links__park(!tracee->replaced);
    tracee__detach(tracee);
    links__park(false);
    jobs__note_exit(tracee);
}

void tracee__freeze(struct tracee *tracee, u64 now_ns)
{
    tracee->process->frozen = true;
    tracee->left_ns = now_ns;
}

void tracee__free_all(struct session *session, const GPtrArray *tracees)
{
    g_autoptr(GPtrArray) processes = g_ptr_array_new();

    FOR_EACH (struct tracee, tracee, tracees) {
        g_clear_pointer(&tracee->exit_notifier, exit_notifier__free);
        tracee__detach(tracee);
        if (tracee->job)
            g_ptr_array_remove(tracee->job->tracees, tracee);
        if (tracee->process) {
            slots__unbind(session, tracee->pid, tracee->process);
            g_ptr_array_add(processes, tracee->process);
        }
        g_ptr_array_remove(session->tracees, tracee);
        sampler__forget(tracee);
        queues__forget(tracee);
        buffer_check__forget(tracee);
        epoch_totals__free(tracee->epoch_totals);
        g_free(tracee->ledger);
        module_set__clear(&tracee->examined);
        module__free(tracee->library);
        recent_files__keep_all(tracee->space);
        space__free(tracee->space);
        if (tracee->pidfd >= 0)
            close(tracee->pidfd);
        g_free(tracee);
    }
    slots__release(session, processes);
}

u64 tracee__last_ns(const struct tracee *tracee)
{
    return tracee->left_ns ?: tracee->process->exit_ns ?: clock__now_ns();
}
