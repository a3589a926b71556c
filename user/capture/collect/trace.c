#include "capture/collect/trace.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <signal.h>

#include "base/log.h"
#include "capture/collect/trace_harvest.h"
#include "capture/state/agent_link.h"

#define POLL_US 4000
/* Ranks that outrun the disk must not keep the main loop from the lock. */
#define EVENTS_PER_TURN (TRACE_RING_BYTES / sizeof(struct trace_event))

struct source {
    const struct job *job;
    struct trace_spool *spool;
    struct trace_tally tally;
    const struct agent_link *agent; /* NULL if it has none */
    u64 events_read;                /* of the agent's */
};

/* A thread of its own reads the ring, since the main loop can be busy for longer than it lasts. */
struct trace {
    GThread *reader;
    GMutex lock; /* of all below */
    bool stopping;
    struct ring_buffer *ring; /* NULL without BPF */
    size_t turn_events;
    GHashTable *sources; /* by tracee id */
    GHashTable *spools;  /* by job */
};

static struct source *source_of(const struct trace *trace, u32 tracee_id)
{
    return g_hash_table_lookup(trace->sources, GUINT_TO_POINTER(tracee_id));
}

static int take_event(void *context, void *data, size_t bytes G_GNUC_UNUSED)
{
    struct trace *trace = context;
    const struct trace_event *event = data;
    struct source *source = source_of(trace, event->tracee_id);

    if (source)
        trace_spool__add(source->spool, event, &source->tally, NULL);
    return ++trace->turn_events < EVENTS_PER_TURN ? 0 : -EAGAIN;
}

static void drain_agent(gpointer tracee_id, gpointer data, gpointer unused G_GNUC_UNUSED)
{
    struct source *source = data;
    struct rank_segment *segment = source->agent ? source->agent->segment : NULL;
    u64 written = segment ? __atomic_load_n(&segment->trace_written, __ATOMIC_ACQUIRE) : 0;

    if (!segment || written - source->events_read > AGENT_TRACE_EVENTS)
        return;
    for (; source->events_read != written; source->events_read++) {
        struct trace_event event = segment->trace[source->events_read % AGENT_TRACE_EVENTS];
        bool is_call = event.kind == TRACE_CALL || is_part_of_call(&event);
        bool is_mark = event.kind >= TRACE_ENTER && event.kind <= TRACE_TAG;

        event.tracee_id = GPOINTER_TO_UINT(tracee_id);
        if (is_call ? event.function && event.function < FIRST_PAIR_FUNCTION
                    : is_mark && !event.function)
            trace_spool__add(source->spool, &event, &source->tally, source->agent);
    }
    __atomic_store_n(&segment->trace_read, written, __ATOMIC_RELEASE);
}

/* Takes at least what is in the rings now. */
static void drain(struct trace *trace)
{
    trace->turn_events = 0;
    if (trace->ring)
        ring_buffer__consume(trace->ring);
    g_hash_table_foreach(trace->sources, drain_agent, NULL);
}

void trace__drain(struct session *session)
{
    if (!session->trace)
        return;
    g_mutex_lock(&session->trace->lock);
    drain(session->trace);
    g_mutex_unlock(&session->trace->lock);
}

static gpointer read_ring(gpointer data)
{
    struct trace *trace = data;

    for (bool stopping = false; !stopping;) {
        g_usleep(POLL_US);
        g_mutex_lock(&trace->lock);
        drain(trace);
        stopping = trace->stopping;
        g_mutex_unlock(&trace->lock);
    }
    return NULL;
}

bool trace__start(struct session *session, GError **error)
{
    struct trace *trace;

    if (!session->options.trace.settings.on)
        return true;
    /* A limit on file size must end the trace, not the tracer. */
    signal(SIGXFSZ, SIG_IGN);
    trace = session->trace = g_new0(struct trace, 1);
    g_mutex_init(&trace->lock);
    trace->sources = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    trace->spools = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)trace_spool__free);
    if (kernel__has_bpf(session->kernel))
        trace->ring =
            ring_buffer__new(MAP_FD(session->kernel, trace_ring), take_event, trace, NULL);
    if (kernel__has_bpf(session->kernel) && !trace->ring)
        return fail(error, "cannot map the ring buffer for --trace: %s", g_strerror(errno));
    trace->reader = g_thread_try_new("trace", read_ring, trace, error);
    return trace->reader != NULL;
}

void trace__stop(struct session *session)
{
    g_autofree struct trace *trace = g_steal_pointer(&session->trace);

    if (!trace)
        return;
    g_mutex_lock(&trace->lock);
    trace->stopping = true;
    g_mutex_unlock(&trace->lock);
    if (trace->reader)
        g_thread_join(trace->reader);
    ring_buffer__free(trace->ring);
    g_hash_table_unref(trace->spools);
    g_hash_table_unref(trace->sources);
    g_mutex_clear(&trace->lock);
}

void trace__follow(struct tracee *tracee)
{
    struct session *session = tracee->session;
    struct trace *trace = session->trace;

    if (!trace)
        return;

    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&trace->lock);
    struct source *source = g_new0(struct source, 1);

    source->job = tracee->job;
    source->spool = g_hash_table_lookup(trace->spools, tracee->job);
    if (!source->spool) {
        source->spool = trace_spool__new(
            &session->options.trace, &session->catalog,
            kernel__has_bpf(session->kernel) ? MAP_FD(session->kernel, labels) : -1);
        g_hash_table_insert(trace->spools, tracee->job, source->spool);
    }
    g_hash_table_insert(trace->sources, GUINT_TO_POINTER(tracee->id), source);
}

static void set_agent(struct tracee *tracee, const struct agent_link *agent)
{
    struct trace *trace = tracee->session->trace;
    struct source *source;

    if (!trace)
        return;
    g_mutex_lock(&trace->lock);
    source = source_of(trace, tracee->id);
    if (source)
        source->agent = agent;
    g_mutex_unlock(&trace->lock);
}

void trace__follow_agent(struct tracee *tracee)
{
    set_agent(tracee, tracee->agent);
}

void trace__forget_agent(struct tracee *tracee)
{
    set_agent(tracee, NULL);
}

void trace__note_switch(struct tracee *tracee, unsigned function, bool off, u64 now_ns)
{
    struct trace *trace = tracee->session->trace;
    struct trace_event event = {.kind = off ? TRACE_PROBES_OFF : TRACE_PROBES_ON,
                                .start_ns = now_ns,
                                .end_ns = now_ns,
                                .tracee_id = tracee->id,
                                .function = function};

    if (!trace || !tracee->job)
        return;
    if (off && trace_harvest__counts_messages(&tracee->session->catalog.rules[function]) &&
        !tracee->process->trace.miscounted_ns)
        tracee->process->trace.miscounted_ns = now_ns;
    if (!tracee->session->options.trace.settings.functions[function])
        return;
    g_mutex_lock(&trace->lock);
    take_event(trace, &event, sizeof(event));
    g_mutex_unlock(&trace->lock);
}

static gboolean is_of_job(gpointer tracee_id G_GNUC_UNUSED, gpointer source, gpointer job)
{
    return ((const struct source *)source)->job == job;
}

void trace__harvest(struct session *session, const struct job *job, struct record *record,
                    bool is_last)
{
    struct trace *trace = session->trace;
    struct trace_spool *spool;

    if (!trace || !record)
        return;
    g_mutex_lock(&trace->lock);
    drain(trace);
    spool = g_hash_table_lookup(trace->spools, job);
    trace_spool__flush(spool);
    FOR_EACH (struct tracee, tracee, job->tracees)
        trace_harvest__rank(tracee, spool, &source_of(trace, tracee->id)->tally, record);
    trace_harvest__job(session, spool, record);
    /* The reader must not write to the file while it is being committed. */
    if (is_last)
        g_hash_table_foreach_remove(trace->sources, is_of_job, (gpointer)job);
    g_mutex_unlock(&trace->lock);
}

void trace__end_job(struct session *session, const struct job *job)
{
    struct trace *trace = session->trace;

    if (!trace)
        return;
    g_mutex_lock(&trace->lock);
    g_hash_table_foreach_remove(trace->sources, is_of_job, (gpointer)job);
    g_hash_table_remove(trace->spools, job);
    g_mutex_unlock(&trace->lock);
}
