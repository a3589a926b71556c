#include "capture/lifecycle/serial.h"

#include <string.h>

#include "agent/injection.h"
#include "base/clock.h"
#include "base/log.h"
#include "capture/collect/network.h"
#include "capture/kernel/task_counters.h"
#include "capture/lifecycle/inspect.h"
#include "capture/lifecycle/jobs.h"
#include "capture/lifecycle/teardown.h"
#include "capture/lifecycle/translators.h"
#include "capture/state/python_places.h"
#include "capture/state/slots.h"
#include "capture/state/untraced.h"
#include "capture/state/usage.h"

void serial__follow(struct session *session, pid_t pid, char **command)
{
    g_autofree char *line = g_strjoinv(" ", command);
    g_autofree char *program = g_path_get_basename(command[0]);
    g_autoptr(GError) error = NULL;
    struct adoption adoption = {
        .pid = pid, .space = space__new(pid), .from_start = true, .with_children = true};
    struct tracee *tracee;

    if (!kernel__has_bpf(session->kernel))
        adoption.task_counters =
            task_counters__open(&session->options.counters, pid, SPAN_FROM_EXEC);
    tracee = tracee__adopt(session, &adoption, &error);
    if (!tracee) {
        log__debug("%s", error->message);
        slots__bind(session, pid, NULL, true);
        return;
    }
    if (tracee->by_agent) {
        tracee->process->start_ns = clock__now_ns();
        tracee->io = usage__open_io(pid);
        tracee->has_agent = injection__reaches(command[0]);
    }
    /* Until its exec, /proc shows the tracer's. */
    tracee->identity.command = g_intern_string(line);
    tracee->identity.program = g_intern_string(program);
}

/* The process stays a member, so that its descendants are still followed. */
static void drop(struct tracee *tracee)
{
    if (!tracee->exited)
        slots__vacate(tracee->session, tracee->pid);
    tracee__free(tracee);
}

void serial__replace(struct tracee *tracee, struct module *library, bool is_waiting)
{
    struct session *session = tracee->session;
    struct adoption adoption = {.pid = tracee->pid,
                                .space = tracee->space,
                                .library = library,
                                .overrides = tracee->overrides,
                                .from_start = is_waiting,
                                .with_children = !session->find_overrides};
    u64 start_ns = serial__is(tracee) ? tracee->process->start_ns : tracee->command_start_ns;
    FILE *io = g_steal_pointer(&tracee->io);
    g_autoptr(GError) error = NULL;

    if (serial__is(tracee) && !library)
        adoption.task_counters = g_steal_pointer(&tracee->task_counters);
    tracee->space = space__new(tracee->pid);
    drop(tracee);
    tracee = tracee__adopt(session, &adoption, &error);
    if (!tracee) {
        untraced__note(session, adoption.pid, error);
        g_clear_pointer(&io, fclose);
        return;
    }
    tracee->io = io;
    if (library)
        tracee->command_start_ns = start_ns;
    else
        tracee->process->start_ns = start_ns;
}

void serial__note_code(struct tracee *tracee, bool is_waiting)
{
    g_autoptr(GError) error = NULL;
    struct module *library;

    if (untraced__refresh(tracee->session, tracee->pid, tracee->space))
        return;
    library = tracee__find_library(tracee->space);
    if (library && !translators__is_at_work(tracee->pid, tracee->space)) {
        serial__replace(tracee, library, is_waiting);
        return;
    }
    if (library && !translators__refuse(tracee->pid, &error))
        untraced__note(tracee->session, tracee->pid, error);
    inspect__rescan(tracee);
}

bool serial__follow_exec(struct tracee *tracee)
{
    struct identity identity;

    if (!serial__is(tracee) && (!tracee->command_start_ns || jobs__saw_rank(tracee->session)))
        return false;
    python_places__free(tracee);
    space__free(tracee->space);
    tracee->space = space__new(tracee->pid);
    if (!serial__is(tracee)) {
        /* An event for the new program's code comes next. */
        serial__replace(tracee, NULL, true);
        return true;
    }
    if (!launcher__identify(tracee->pid, &identity))
        tracee->identity.program = identity.program;
    if (!strcmp(tracee->identity.program, "srun"))
        tracee->session->kernel->state->follows_daemons = true;
    tracee->process->range_count = 0;
    network__meter(tracee);
    tracee->process->needs_rescan = true;
    return true;
}

void serial__tick(struct session *session)
{
    bool saw_rank = jobs__saw_rank(session);

    for (guint i = session->tracees->len; i-- > 0;) {
        struct tracee *tracee = session->tracees->pdata[i];

        if (serial__is(tracee) && saw_rank)
            drop(tracee);
    }
}
