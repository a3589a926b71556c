#include "capture/events.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <glib-unix.h>
#include <string.h>

#include "base/log.h"
#include "capture/buffer_check.h"
#include "capture/filters.h"
#include "capture/inspect.h"
#include "capture/jobs.h"
#include "capture/pauses.h"
#include "capture/pcontrol_sites.h"
#include "capture/serial.h"
#include "capture/shortfalls.h"
#include "capture/slots.h"
#include "capture/stops.h"
#include "capture/tracee.h"

enum outcome {
    NO_PROCESS,
    NO_LIBRARY,
    LIBRARY_FOUND
};

/* Traces the process if it has an MPI library. */
static enum outcome consider(struct session *session, struct adoption adoption)
{
    g_autoptr(GError) error = NULL;
    int status;

    if (session->kernel->state->leaving)
        return NO_PROCESS;
    if (tracee__find(session, adoption.pid))
        return LIBRARY_FOUND;
    adoption.space = space__new(adoption.pid);
    status = shortfalls__refresh(session, adoption.pid, adoption.space);
    adoption.library = status ? NULL : tracee__find_library(adoption.space);
    if (!adoption.library) {
        size_t mappings;

        space__mappings(adoption.space, &mappings);
        /* Keeps the files open, since the next event will most likely need the same ones. */
        g_clear_pointer(&session->last_space, space__free);
        session->last_space = adoption.space;
        return status || !mappings || space__has_gaps(adoption.space) ? NO_PROCESS : NO_LIBRARY;
    }
    if (!tracee__adopt(session, &adoption, &error) && !adoption.bystander)
        shortfalls__note_untraced(session, adoption.pid, error);
    return LIBRARY_FOUND;
}

static void on_mapped(struct session *session, const struct event *event)
{
    struct adoption adoption = {
        .pid = (pid_t)event->pid, .from_start = event->stopped, .with_children = true};
    struct tracee *tracee = tracee__find(session, adoption.pid);
    u8 known = true;
    bool is_plain;

    if (!strcmp(event->name, "srun") && session->marker)
        session->kernel->state->watch_daemons = true;
    if (tracee && serial__is(tracee))
        is_plain = serial__note_code(tracee, event->stopped);
    else
        is_plain = consider(session, adoption) == NO_LIBRARY;
    /* Only a process that has stood still is sure to have the file mapped yet. */
    if (is_plain && event->stopped)
        bpf_map_update_elem(kernel__map(session->kernel, "plain_files"), &event->file, &known,
                            BPF_ANY);
}

static void on_foreign_exec(struct session *session, const struct event *event)
{
    g_autofree char *marker = launcher__getenv((pid_t)event->pid, SESSION_MARKER_VARIABLE);
    g_autofree char *job = launcher__getenv((pid_t)event->pid, "SLURM_JOB_ID");
    struct adoption adoption = {
        .pid = (pid_t)event->pid, .from_start = event->stopped, .with_children = true};

    if ((marker && !g_strcmp0(marker, session->marker)) ||
        (job && !g_strcmp0(job, session->slurm_job))) {
        slots__bind(session, adoption.pid, NULL, true);
        consider(session, adoption);
    }
}

static void on_stranger(struct session *session, pid_t pid)
{
    /* A rank's forked child hits its probes too, and is no rank itself. */
    consider(session, (struct adoption){.pid = pid,
                                        .bystander = true,
                                        .with_children = slots__is_in_job(session, pid)});
}

static void answer_tracee(struct tracee *tracee, const struct event *event)
{
    switch (event->kind) {
    case EVENT_REPLACED:
        if (serial__follow_exec(tracee, event->stopped))
            break;
        tracee->replaced = true;
        tracee__end(tracee);
        break;
    case EVENT_FILTERED:
        filters__spare(tracee);
        break;
    case EVENT_LOOK:
        inspect__look(tracee);
        break;
    case EVENT_INITIALIZED:
        buffer_check__note_library_threads(tracee);
        inspect__discover(tracee);
        inspect__look(tracee);
        break;
    case EVENT_UNWIND:
        inspect__supply_unwind_step(tracee, event->address);
        break;
    case EVENT_PCONTROL_SITE:
        pcontrol_sites__supply(tracee, event->address, event->value);
        break;
    case EVENT_BUFFERS:
    case EVENT_WATCH:
        buffer_check__take_event(tracee, event);
        break;
    case EVENT_DUMP:
        jobs__snapshot(tracee->session, tracee->job);
        break;
    default:
        break;
    }
}

static int on_event(void *context, void *data, size_t size)
{
    struct session *session = context;
    const struct event *event = data;
    struct event overdue;
    struct tracee *tracee = tracee__find(session, (pid_t)event->pid);

    (void)size;
    /* The guardian may have given up waiting for us. */
    if (event->stopped && !stops__has(kernel__map(session->kernel, "stopped"), &event->stop)) {
        overdue = *event;
        overdue.stopped = false;
        event = &overdue;
    }
    if (session->kernel->state->leaving)
        tracee = NULL;
    if (watch__take_event(session, event))
        return 0;
    if (event->kind == EVENT_BUFFER_NOTE) {
        if (tracee)
            buffer_check__take_event(tracee, event);
        return 0;
    }
    if (event->kind == EVENT_MAPPED)
        on_mapped(session, event);
    else if (event->kind == EVENT_FOREIGN_EXEC)
        on_foreign_exec(session, event);
    else if (event->kind == EVENT_STRANGER)
        on_stranger(session, (pid_t)event->pid);
    else if (tracee)
        answer_tracee(tracee, event);
    if (session->kernel->lacks && tracee && event->kind > EVENT_STRANGER)
        pauses__finish(tracee, event);
    if (event->stopped)
        stops__end(kernel__map(session->kernel, "stopped"), &event->stop);
    if (event->kind >= EVENT_STRANGER)
        __atomic_store_n(&session->kernel->views[event->view].released, event->ticket,
                         __ATOMIC_RELEASE);
    return 0;
}

void events__drain(struct session *session)
{
    ring_buffer__consume(session->events);
    session->kernel->state->unresponsive = false;
}

static gboolean on_readable(int fd, GIOCondition condition, gpointer session)
{
    (void)fd, (void)condition;
    events__drain(session);
    return G_SOURCE_CONTINUE;
}

bool events__start(struct session *session, GError **error)
{
    int ring = kernel__map(session->kernel, "events");

    session->events = ring_buffer__new(ring, on_event, session, NULL);
    if (!session->events)
        return fail(error, "cannot map the event ring: %s", g_strerror(errno));
    /* Ahead of exits, since what a process did before it ended must be handled first. */
    session->events_watch =
        g_unix_fd_add_full(G_PRIORITY_HIGH, ring, G_IO_IN, on_readable, session, NULL);
    return true;
}

void events__stop(struct session *session)
{
    g_clear_handle_id(&session->events_watch, g_source_remove);
    g_clear_pointer(&session->events, ring_buffer__free);
    g_clear_pointer(&session->last_space, space__free);
}
