#include "base/json_writer.h"
#include "base/log.h"
#include "bpf/shared/breakdown_types.h"
#include "record/trace_file.h"
#include "report/perfetto/arrows.h"
#include "report/perfetto/perfetto.h"

/* A region or a gap that has begun. */
struct opening {
    struct trace_event event;
    const char *name;
};

struct track {
    struct perfetto *out;
    const struct rank *rank;
    u32 number;
    GHashTable *threads;  /* that have been named */
    GHashTable *comms;    /* id to name */
    GHashTable *openings; /* struct opening, by function or by time of entry */
};

struct reading {
    GHashTable *tracks; /* by tracee_id */
    struct arrows *arrows;
};

static bool is_in_window(const struct track *track, u64 start_ns, u64 end_ns)
{
    const struct window *window = &track->out->record->window;
    u64 offset_ns = track->rank->timeline.clock_offset_ns;

    return !window->is_set || (end_ns + offset_ns >= window->origin_unix_ns + window->from_ns &&
                               start_ns + offset_ns <= window->origin_unix_ns + window->to_ns);
}

static void begin(struct track *track, char phase, const char *category, const char *name,
                  const struct trace_event *event)
{
    u64 offset_ns = track->rank->timeline.clock_offset_ns;

    if (g_hash_table_add(track->threads, GUINT_TO_POINTER(event->tid))) {
        g_autofree char *thread = g_strdup_printf("thread %u", event->tid);

        perfetto__name_thread(track->out, track->number, event->tid,
                              event->tid == track->rank->pid ? "main thread" : thread);
    }
    perfetto__begin(track->out, &(struct perfetto_event){phase, category, name, track->number,
                                                         event->tid, event->start_ns + offset_ns,
                                                         event->end_ns - event->start_ns, 0});
    if (event->flags & TRACE_UNFINISHED)
        json__bool(track->out->json, "unfinished", true);
}

static const char *comm_name(struct track *track, u64 id)
{
    char *name = g_hash_table_lookup(track->comms, GSIZE_TO_POINTER(id));

    if (id == COMM_ID_WORLD || id == COMM_ID_SELF)
        return id == COMM_ID_WORLD ? "MPI_COMM_WORLD" : "MPI_COMM_SELF";
    if (!name) {
        name = g_strdup_printf("%llx", id);
        g_hash_table_insert(track->comms, GSIZE_TO_POINTER(id), name);
    }
    return name;
}

static void write_call(struct track *track, const struct trace_event *event, const char *name)
{
    GString *json = track->out->json;
    bool sends = event->flags & TRACE_SENDS, is_call = event->kind == TRACE_CALL;
    struct trace_event moment = *event;

    moment.start_ns = sends ? event->start_ns : event->end_ns;
    if (is_call)
        begin(track, 'X', "call", name, event);
    else
        begin(track, 'i', "message", sends ? "sent" : "received", &moment);
    perfetto__partner(track->out, event->peer, event->tag);
    if (event->id)
        json__string(json, "communicator", comm_name(track, event->id));
    if ((event->flags & TRACE_HAS_BYTES) && (is_call || sends))
        json__u64_or_null(json, "bytes_sent", event->bytes_sent,
                          !(event->flags & TRACE_SENT_UNKNOWN));
    if ((event->flags & TRACE_HAS_BYTES) && (is_call || !sends))
        json__u64_or_null(json, "bytes_received", event->bytes_received,
                          !(event->flags & TRACE_RECEIVED_UNKNOWN));
    if (event->flags & TRACE_FAILED)
        json__bool(json, "failed", true);
    perfetto__end(track->out);
}

/* Gaps overlap each other, so they are asynchronous events, which the viewer gives rows. */
static void write_gap(struct track *track, const char *what, const char *why, struct hole hole)
{
    u64 offset_ns = track->rank->timeline.clock_offset_ns;

    if (!hole.from_ns || !is_in_window(track, hole.from_ns, hole.to_ns))
        return;

    g_autofree char *name = g_strdup_printf("%s %s", what, why);
    struct perfetto_event event = {'b', "gap", name, track->number, OVERVIEW_THREAD, 0, 0, 0};

    event.id = ++track->out->last_id;
    event.unix_ns = hole.from_ns + offset_ns;
    perfetto__begin(track->out, &event);
    perfetto__end(track->out);
    event.phase = 'e';
    event.unix_ns = MAX(hole.from_ns, hole.to_ns) + offset_ns;
    perfetto__begin(track->out, &event);
    perfetto__end(track->out);
}

static gpointer opening_key(const struct trace_event *event)
{
    return GSIZE_TO_POINTER(event->function ?: event->start_ns ^ (u64)event->tid << 40);
}

static void write_event(const struct trace_event *event, const char *name, void *context)
{
    struct reading *reading = context;
    struct track *track = g_hash_table_lookup(reading->tracks, GUINT_TO_POINTER(event->tracee_id));
    struct opening *opening;

    if (!track)
        return;
    if (event->kind == TRACE_ENTER || event->kind == TRACE_PROBES_OFF) {
        opening = g_memdup2(&(struct opening){*event, g_intern_string(name)}, sizeof(*opening));
        g_hash_table_insert(track->openings, opening_key(event), opening);
        return;
    }
    if (event->kind == TRACE_PROBES_ON || event->kind == TRACE_LEAVE) {
        opening = g_hash_table_lookup(track->openings, opening_key(event));
        if (opening && event->kind == TRACE_PROBES_ON)
            write_gap(track, name, "not probed",
                      (struct hole){opening->event.start_ns, event->end_ns});
        g_hash_table_remove(track->openings, opening_key(event));
    }
    if (event->kind == TRACE_PROBES_ON || !is_in_window(track, event->start_ns, event->end_ns))
        return;
    if (event->kind == TRACE_CALL || event->kind == TRACE_MESSAGE) {
        write_call(track, event, name);
        arrows__add(reading->arrows, track->rank, track->number, event);
    } else {
        begin(track, event->kind == TRACE_TAG ? 'i' : 'X',
              event->kind == TRACE_TAG ? "tag" : "region", name, event);
        perfetto__end(track->out);
    }
}

/* A region whose end is missing lasted at least until events began to be lost. */
static void close_opening(gpointer key G_GNUC_UNUSED, gpointer value, gpointer context)
{
    struct opening *opening = value;
    struct trace_event *event = &opening->event;
    struct track *track = context;
    const struct rank_trace *timeline = &track->rank->timeline;
    u64 end_ns = MIN(timeline->last_ns, timeline->cut.from_ns ?: G_MAXUINT64);

    if (event->kind == TRACE_PROBES_OFF) {
        write_gap(track, opening->name, "not probed", (struct hole){event->start_ns, end_ns});
        return;
    }
    end_ns = MIN(end_ns, timeline->markers_off_ns ?: G_MAXUINT64);
    if (timeline->dropped.to_ns >= event->start_ns)
        end_ns = MIN(end_ns, timeline->dropped.from_ns);
    event->end_ns = MAX(end_ns, event->start_ns);
    event->flags = TRACE_UNFINISHED;
    if (is_in_window(track, event->start_ns, event->end_ns)) {
        begin(track, 'X', "region", opening->name, event);
        perfetto__end(track->out);
    }
}

static void finish_track(gpointer data)
{
    struct track *track = data;
    const struct rank_trace *timeline = &track->rank->timeline;

    g_hash_table_foreach(track->openings, close_opening, track);
    write_gap(track, "events", "dropped", timeline->dropped);
    write_gap(track, "events", "past the size limit", timeline->cut);
    write_gap(track, "regions and tags", "not probed",
              (struct hole){timeline->markers_off_ns, timeline->last_ns});
    g_hash_table_unref(track->threads);
    g_hash_table_unref(track->comms);
    g_hash_table_unref(track->openings);
    g_free(track);
}

static struct track *new_track(struct perfetto *out, const struct rank *rank, u32 number)
{
    struct track *track = g_new(struct track, 1);

    *track = (struct track){out,
                            rank,
                            number,
                            g_hash_table_new(NULL, NULL),
                            g_hash_table_new_full(NULL, NULL, NULL, g_free),
                            g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    FOR_EACH_ELEMENT (struct communicator, comm, rank->communicators) {
        if (comm->name)
            g_hash_table_insert(track->comms, GSIZE_TO_POINTER(comm->id), g_strdup(comm->name));
    }
    return track;
}

void perfetto__trace(struct perfetto *out, const struct rank_trace *file, struct arrows *arrows)
{
    g_autoptr(GHashTable) tracks = g_hash_table_new_full(NULL, NULL, NULL, finish_track);
    g_autoptr(GError) error = NULL;

    for (guint i = 0; i < out->record->ranks->len; i++) {
        const struct rank *rank = out->record->ranks->pdata[i];

        if (rank->timeline.id == file->id)
            g_hash_table_insert(tracks, GUINT_TO_POINTER(rank->timeline.tracee_id),
                                new_track(out, rank, i + 1));
    }
    if (!trace_file__read(file, write_event, &(struct reading){tracks, arrows}, &error))
        log__error("%s", error->message);
}
