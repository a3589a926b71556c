#include "report/json_parts.h"

#include "base/emit.h"
#include "report/json_analysis.h"
#include "report/json_epochs.h"
#include "report/json_regions.h"
#include "report/marks.h"
#include "report/queues.h"

static void write_frame(GString *json, const struct frame *frame)
{
    emit__string(json, "file", frame->file);
    emit__u64_or_null(json, "line", frame->line, frame->line > 0);
    emit__string(json, "function", frame->function);
    emit__string(json, "module", frame->module);
    emit__u64_or_null(json, "offset", frame->offset, frame->module || frame->offset);
}

void json_parts__place(GString *json, const struct stack *stack)
{
    write_frame(json, stack ? stack->frames : &(struct frame){0});
    emit__open(json, "stack", '[');
    for (u32 i = 0; stack && i < stack->depth; i++) {
        emit__open(json, NULL, '{');
        write_frame(json, &stack->frames[i]);
        emit__close(json, '}');
    }
    emit__close(json, ']');
}

void json_parts__ranks(GString *json, const char *key, const GArray *ranges)
{
    emit__open(json, key, '[');
    FOR_EACH_ELEMENT (struct rank_range, range, ranges)
        for (u64 rank = range->first; rank <= range->last; rank++)
            emit__u64(json, NULL, rank);
    emit__close(json, ']');
}

static void write_histogram(GString *json, const char *key, const struct histogram *histogram)
{
    emit__open(json, key, '[');
    for (unsigned i = 0; histogram && i < histogram->length; i++) {
        unsigned bucket = histogram->first + i;

        if (histogram->counts[i] == 0)
            continue;
        emit__open(json, NULL, '{');
        emit__u64(json, "from", histogram__bucket_start(bucket));
        emit__u64_or_null(json, "to", histogram__bucket_start(bucket + 1),
                          bucket + 1 < HISTOGRAM_BUCKETS);
        emit__u64(json, "count", histogram->counts[i]);
        emit__close(json, '}');
    }
    emit__close(json, ']');
}

static void write_figures(GString *json, const struct figures *figures)
{
    struct call_marks marks = marks__of_call(figures);

    emit__u64(json, "count", figures->count);
    emit__u64(json, "time_ns", figures__total_ns(figures));
    emit__u64_or_null(json, "bytes_sent", figures->bytes_sent, marks.sent_is_whole);
    emit__u64_or_null(json, "bytes_received", figures->bytes_received, marks.received_is_whole);
    emit__bool(json, "estimated", marks.time == MARK_ESTIMATE);
    emit__u64(json, "time_error_ns", figures->sampled_error_ns);
    emit__bool(json, "count_is_lower_bound", marks.count != MARK_EXACT);
    emit__u64_or_null(json, "min_ns", figures->min_ns, figures__has_latency(figures));
    emit__u64_or_null(json, "max_ns", figures->max_ns, figures__has_latency(figures));
    emit__u64(json, "untimed", figures->untimed);
    emit__u64(json, "bytes_sent_seen", figures->bytes_sent);
    emit__u64(json, "bytes_received_seen", figures->bytes_received);
    emit__u64(json, "bytes_posted_unseen", figures->hidden_capacity_bytes);
    emit__u64(json, "hidden_receives", figures->hidden_receives);
    emit__u64(json, "unsized", figures->unsized);
    emit__bool(json, "time_is_lower_bound", marks.time == MARK_AT_LEAST);
    emit__bool(json, "sent_is_lower_bound", marks.sent != MARK_EXACT);
    emit__bool(json, "received_is_lower_bound", marks.received != MARK_EXACT);
}

void json_parts__calls(GString *json, const GArray *calls)
{
    emit__open(json, "calls", '{');
    FOR_EACH_ELEMENT (struct call, call, calls) {
        emit__key(json, call->name);
        emit__open(json, NULL, '{');
        emit__string(json, "class", call->class_name);
        write_figures(json, &call->figures);
        write_histogram(json, "latency_histogram", call->latency_ns);
        write_histogram(json, "size_histogram", call->message_bytes);
        emit__bool(json, "size_histogram_is_partial",
                   marks__of_call(&call->figures).sizes != MARK_EXACT);
        emit__close(json, '}');
    }
    emit__close(json, '}');
}

static void write_sites(GString *json, const GPtrArray *sites)
{
    emit__open(json, "sites", '[');
    for (guint i = 0; i < sites->len; i++) {
        const struct site *site = sites->pdata[i];

        emit__open(json, NULL, '{');
        emit__string(json, "call", site->call);
        json_parts__place(json, site->stack);
        write_figures(json, &site->figures);
        emit__close(json, '}');
    }
    emit__close(json, ']');
}

/* For ranks and tags alike: the wildcard is "any", and no other negative value means anything. */
static void write_rank_or_tag(GString *json, const char *key, s32 value)
{
    G_STATIC_ASSERT(RANK_ANY - TAG_ANY == 0); // NOLINT(misc-redundant-expression)

    if (value == RANK_ANY)
        emit__string(json, key, "any");
    else
        emit__u64_or_null(json, key, value, value >= 0);
}

/* As unsigned numbers, so that the unresolved peer comes last. */
static int compare_peers(gconstpointer left, gconstpointer right)
{
    u32 a = ((const struct peer *)left)->rank, b = ((const struct peer *)right)->rank;

    return (a > b) - (a < b);
}

static void write_peers(GString *json, GArray *peers)
{
    g_autoptr(GArray) sorted = g_array_copy(peers);

    g_array_sort(sorted, compare_peers);
    emit__open(json, "peers", '[');
    FOR_EACH_ELEMENT (struct peer, peer, sorted) {
        emit__open(json, NULL, '{');
        write_rank_or_tag(json, "rank", peer->rank);
        emit__u64(json, "messages", peer->messages);
        emit__u64(json, "bytes", peer->bytes);
        emit__close(json, '}');
    }
    emit__close(json, ']');
}

static void write_open_call(GString *json, const struct open_call *call)
{
    if (!call->name) {
        emit__null(json, "open_call");
        return;
    }
    emit__open(json, "open_call", '{');
    emit__string(json, "name", call->name);
    write_rank_or_tag(json, "peer", call->peer);
    write_rank_or_tag(json, "tag", call->tag);
    json_parts__place(json, call->stack);
    emit__u64(json, "elapsed_ns", call->elapsed_ns);
    emit__bool(json, "elapsed_is_lower_bound", call->began_before_attach);
    emit__close(json, '}');
}

static void write_handles(GString *json, const GArray *handles)
{
    emit__open(json, "handles", '{');
    FOR_EACH_ELEMENT (struct handle_use, use, handles) {
        emit__key(json, use->kind);
        emit__open(json, NULL, '{');
        emit__bool(json, "tracked", use->tracked);
        emit__u64_or_null(json, "made", use->made, use->tracked);
        emit__u64_or_null(json, "freed", use->freed, use->tracked);
        emit__u64_or_null(json, "live", handle_use__live(use), use->tracked);
        emit__u64_or_null(json, "peak", use->peak, use->tracked);
        if (use->tracked)
            write_histogram(json, "lifetime_histogram", use->lifetime_ns);
        else
            emit__null(json, "lifetime_histogram");
        emit__close(json, '}');
    }
    emit__close(json, '}');
}

static void write_resources(GString *json, const struct rank *rank)
{
    const struct resources *resources = &rank->resources;

    if (!resources->known) {
        emit__null(json, "resources");
        return;
    }
    emit__open(json, "resources", '{');
    emit__u64(json, "user_ns", resources->user_ns);
    emit__u64(json, "system_ns", resources->system_ns);
    emit__u64(json, "peak_memory_bytes", resources->peak_memory_bytes);
    emit__u64(json, "minor_faults", resources->minor_faults);
    emit__u64(json, "major_faults", resources->major_faults);
    emit__u64(json, "voluntary_switches", resources->voluntary_switches);
    emit__u64(json, "involuntary_switches", resources->involuntary_switches);
    emit__u64_or_null(json, "cpu_wait_ns", rank->scheduling.runnable_ns, rank->scheduling.known);
    emit__u64(json, "read_bytes", resources->read_bytes);
    emit__u64(json, "written_bytes", resources->written_bytes);
    emit__u64(json, "peak_threads", resources->peak_threads);
    emit__string(json, "cpus", resources->cpus);
    emit__close(json, '}');
}

void json_parts__overhead(GString *json, const struct overhead *overhead)
{
    emit__u64(json, "probe_hits", overhead->probe_hits);
    emit__u64(json, "samples", overhead->samples);
    emit__u64(json, "cost_ns", overhead->cost_ns);
    if (overhead->delay_ns)
        emit__u64(json, "delay_ns", overhead->delay_ns);
    else
        emit__null(json, "delay_ns");
}

static void write_life(GString *json, const struct rank *rank)
{
    emit__bool(json, "saw_init", rank->saw_init);
    emit__bool(json, "began_finalize", rank__began_finalize(rank));
    emit__bool(json, "saw_finalize", rank->saw_finalize);
    emit__string(json, "end", rank_end_names[rank->end]);
    emit__u64_or_null(json, "exit_status", (u32)rank->end_code, rank->end == END_EXITED);
    emit__u64_or_null(json, "signal", (u32)rank->end_code, rank->end == END_SIGNALLED);
    emit__u64_or_null(json, "start_unix_ns", rank->start_unix_ns, rank->start_unix_ns > 0);
    emit__u64(json, "wall_ns", rank->wall_ns);
    emit__u64(json, "tracing_ns", rank->tracing_ns);
    emit__u64(json, "mpi_ns", rank__mpi_ns(rank));
    emit__u64(json, "progress_ns", rank->progress_ns);
    emit__bool(json, "estimated", rank__is_estimated(rank));
    emit__u64(json, "mpi_error_ns", rank->mpi_sampled_error_ns);
    emit__u64(json, "mpi_threads", MAX(rank->mpi_threads, 1));
}

/* The members that a window has too. */
static void write_basics(GString *json, const struct rank *rank)
{
    write_rank_or_tag(json, "rank", rank->rank);
    emit__string(json, "host", rank->host);
    emit__u64(json, "pid", rank->pid);
    emit__string(json, "program", rank->program);
    emit__string(json, "command", rank->command);
    write_life(json, rank);
    json_parts__calls(json, rank->calls);
    json_epochs__series(json, rank);
}

void json_parts__rank_in_window(GString *json, const struct rank *rank)
{
    static const char *const unknown[] = {"sites",     "peers",   "regions",   "counters",
                                          "open_call", "handles", "resources", "overhead"};

    emit__open(json, NULL, '{');
    write_basics(json, rank);
    for (size_t i = 0; i < G_N_ELEMENTS(unknown); i++)
        emit__null(json, unknown[i]);
    emit__close(json, '}');
}

void json_parts__rank(GString *json, const struct rank *rank, struct groups *scratch)
{
    emit__open(json, NULL, '{');
    write_basics(json, rank);
    summary__merge_sites(rank, scratch);
    write_sites(json, groups__items(scratch));
    write_peers(json, rank->peers);
    emit__bool(json, "peers_are_lower_bounds", rank__has_partial_peers(rank));
    json_regions__rank(json, rank);
    json_analysis__rank(json, rank);
    write_open_call(json, &rank->open_call);
    write_handles(json, rank->handles);
    queues__write_json(json, rank);
    write_resources(json, rank);
    emit__open(json, "overhead", '{');
    json_parts__overhead(json, &rank->overhead);
    emit__close(json, '}');
    emit__close(json, '}');
}
