#include "capture/session/events.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <glib-unix.h>
#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "capture/collect/buffer_check.h"
#include "capture/files/earlier_files.h"
#include "capture/kernel/shares.h"
#include "capture/lifecycle/inspect.h"
#include "capture/lifecycle/jobs.h"
#include "capture/lifecycle/serial.h"
#include "capture/lifecycle/tracee.h"
#include "capture/probes/basic_answers.h"
#include "capture/probes/pcontrol_sites.h"
#include "capture/probes/return_sites.h"
#include "capture/probes/unwind_steps.h"
#include "capture/session/slurm.h"
#include "capture/state/agent_link.h"
#include "capture/state/slots.h"
#include "os/procfs.h"

struct events {
    struct ring_buffer *ring;
    guint source;
    process_handler *on_process;
    GArray *initialized; /* struct event, of ranks that are held at the end of MPI_Init */
    u32 initializing[MAX_ACCOUNTS]; /* such ranks that wait for their user's turn */
};

static void on_foreign_exec(struct session *session, pid_t pid)
{
    g_autofree char *marker = launcher__getenv(pid, SESSION_MARKER_VARIABLE);

    if (!(marker && !g_strcmp0(marker, session->marker)) &&
        !(session->slurm_job && slurm__is_of_job(pid, session->slurm_job)))
        return;
    /* It runs on meanwhile, and the kernel follows only the forks that come after this. */
    slots__bind(session, pid, NULL, true);

    g_autoptr(GArray) family = procfs__family(pid);

    for (guint i = 0; i < family->len; i++) {
        slots__bind(session, g_array_index(family, pid_t, i), NULL, true);
        session->events->on_process(session, g_array_index(family, pid_t, i), false);
    }
}

static void answer_tracee(struct tracee *tracee, const struct event *event)
{
    switch (event->kind) {
    case EVENT_REPLACED:
        if (serial__follow_exec(tracee))
            break;
        tracee->replaced = true;
        tracee__end(tracee);
        break;
    case EVENT_RESCAN:
        inspect__rescan(tracee);
        break;
    case EVENT_INITIALIZED:
        buffer_check__note_library_threads(tracee);
        inspect__discover(tracee);
        inspect__rescan(tracee);
        break;
    case EVENT_UNWIND:
        unwind_steps__supply(tracee, event->address);
        break;
    case EVENT_RETURN_SITE:
        return_sites__supply(tracee, event->address, event->value % MAX_FUNCTIONS);
        break;
    case EVENT_FILE:
        earlier_files__name(tracee, event->address, event->value);
        break;
    case EVENT_PCONTROL_SITE:
        pcontrol_sites__supply(tracee, event->address, event->value);
        break;
    case EVENT_BUFFER_NOTE:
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

static void release(const struct session *session, const struct event *event)
{
    struct thread_view *view = &session->kernel->views[event->view];
    const struct tracee *tracee = tracee__find(session, (pid_t)event->pid);

    if (tracee && view->waiting_for == event->ticket)
        agent_link__note_hold(tracee, view->tid, clock__now_ns() - view->held_since_ns);
    /* A thread that gave up may be held again, and have the answer to that already. */
    if (view->released != __atomic_load_n(&view->held, __ATOMIC_RELAXED))
        __atomic_store_n(&view->released, event->ticket, __ATOMIC_RELEASE);
}

/* Together, or the first ranks would seem to wait for late ones in their first calls. */
static void release_initialized(const struct session *session)
{
    GArray *initialized = session->events->initialized;
    guint kept = 0;

    FOR_EACH_ELEMENT (struct event, event, initialized) {
        if (session->events->initializing[event->tracee_id % MAX_ACCOUNTS])
            g_array_index(initialized, struct event, kept++) = *event;
        else
            release(session, event);
    }
    g_array_set_size(initialized, kept);
}

static void answer_hold(struct session *session, const struct event *event)
{
    struct tracee *tracee = tracee__find(session, (pid_t)event->pid);

    if (tracee && tracee->id == event->tracee_id) {
        answer_tracee(tracee, event);
        if (session->kernel->lacks)
            basic_answers__finish(tracee, event);
    }
    if (event->kind == EVENT_INITIALIZED)
        g_array_append_val(session->events->initialized, *event);
    else
        release(session, event);
}

static void answer_in_turn(void *subject, void *data)
{
    struct session *session = subject;
    const struct event *event = data;

    answer_hold(session, event);
    session->events->initializing[event->tracee_id % MAX_ACCOUNTS] -=
        event->kind == EVENT_INITIALIZED;
    shares__give_back_bytes(session->kernel, events_room, event->tracee_id,
                            RING_ENTRY_BYTES(sizeof(*event)));
    events__drain(session);
}

/* It keeps its room in the ring meanwhile, which bounds the queue and the time to drain. */
static void await_turn(struct session *session, const struct event *event)
{
    u32 account = event->tracee_id % MAX_ACCOUNTS;

    session->events->initializing[account] += event->kind == EVENT_INITIALIZED;
    turns__add(session->turns, session->kernel->account_users[account],
               (struct turn){answer_in_turn, session, g_memdup2(event, sizeof(*event)), g_free,
                             .is_urgent = true});
}

static int on_event(void *context, void *data, size_t size)
{
    struct session *session = context;
    const struct event *event = data;
    struct tracee *tracee;

    (void)size;
    if (session->kernel->state->gone)
        return 0;
    if (event->kind >= FIRST_HELD_EVENT)
        (session->options.user_share ? await_turn : answer_hold)(session, event);
    else if (event->kind == EVENT_FORKED)
        session->events->on_process(session, (pid_t)event->pid, false);
    else if (event->kind == EVENT_FOREIGN_EXEC)
        on_foreign_exec(session, (pid_t)event->pid);
    else if ((tracee = tracee__find(session, (pid_t)event->pid)))
        answer_tracee(tracee, event);
    return 0;
}

void events__drain(struct session *session)
{
    struct tracer_state *state = session->kernel->state;

    if (!session->events)
        return;
    ring_buffer__consume(session->events->ring);
    release_initialized(session);
    memset(state->unanswered, 0, sizeof(state->unanswered));
}

static gboolean on_readable(int fd, GIOCondition condition, gpointer session)
{
    (void)fd, (void)condition;
    events__drain(session);
    return G_SOURCE_CONTINUE;
}

bool events__start(struct session *session, process_handler *on_process, GError **error)
{
    struct events *events = session->events = g_new0(struct events, 1);
    int ring = MAP_FD(session->kernel, events);

    events->on_process = on_process;
    events->initialized = g_array_new(FALSE, FALSE, sizeof(struct event));
    events->ring = ring_buffer__new(ring, on_event, session, NULL);
    if (!events->ring)
        return fail(error, "cannot map the event ring: %s", g_strerror(errno));
    /* Ahead of exits, since what a process did before it ended must be handled first. */
    events->source = g_unix_fd_add_full(G_PRIORITY_HIGH, ring, G_IO_IN, on_readable, session, NULL);
    return true;
}

void events__stop(struct session *session)
{
    g_autofree struct events *events = g_steal_pointer(&session->events);

    if (!events)
        return;
    g_clear_handle_id(&events->source, g_source_remove);
    ring_buffer__free(events->ring);
    g_array_unref(events->initialized);
}
