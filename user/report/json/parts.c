#include "report/json/parts.h"

#include "base/json_writer.h"
#include "report/analysis/marks.h"
#include "report/json/analysis.h"
#include "report/json/epochs.h"
#include "report/json/regions.h"
#include "report/text/queues.h"

static void write_frame(GString *json, const struct frame *frame)
{
    json__string(json, "file", frame->file);
    json__u64_or_null(json, "line", frame->line, frame->line > 0);
    json__string(json, "function", frame->function);
    json__string(json, "module", frame->module);
    json__u64_or_null(json, "offset", frame->offset, frame->module || frame->offset);
}

void json_parts__place(GString *json, const struct stack *stack)
{
    write_frame(json, stack ? stack->frames : &(struct frame){0});
    json__open(json, "stack", '[');
    for (u32 i = 0; stack && i < stack->depth; i++) {
        json__open(json, NULL, '{');
        write_frame(json, &stack->frames[i]);
        json__close(json, '}');
    }
    json__close(json, ']');
}

void json_parts__ranks(GString *json, const char *key, const GArray *ranges)
{
    json__open(json, key, '[');
    FOR_EACH_ELEMENT (struct rank_range, range, ranges)
        for (u64 rank = range->first; rank <= range->last; rank++)
            json__u64(json, NULL, rank);
    json__close(json, ']');
}

static void write_histogram(GString *json, const char *key, const struct histogram *histogram)
{
    json__open(json, key, '[');
    for (unsigned i = 0; histogram && i < histogram->length; i++) {
        unsigned bucket = histogram->first + i;

        if (histogram->counts[i] == 0)
            continue;
        json__open(json, NULL, '{');
        json__u64(json, "from", histogram__bucket_start(bucket));
        json__u64_or_null(json, "to", histogram__bucket_start(bucket + 1),
                          bucket + 1 < HISTOGRAM_BUCKETS);
        json__u64(json, "count", histogram->counts[i]);
        json__close(json, '}');
    }
    json__close(json, ']');
}

static void write_figures(GString *json, const struct figures *figures)
{
    struct call_marks marks = marks__of_call(figures);

    json__u64(json, "count", figures->count);
    json__u64(json, "time_ns", figures__total_ns(figures));
    json__u64_or_null(json, "bytes_sent", figures->bytes_sent, marks.sent_is_whole);
    json__u64_or_null(json, "bytes_received", figures->bytes_received, marks.received_is_whole);
    json__bool(json, "estimated", marks.time == MARK_ESTIMATE);
    json__u64(json, "time_error_ns", figures->sampled_error_ns);
    json__bool(json, "count_is_lower_bound", marks.count != MARK_EXACT);
    json__u64_or_null(json, "min_ns", figures->min_ns, figures__has_latency(figures));
    json__u64_or_null(json, "max_ns", figures->max_ns, figures__has_latency(figures));
    json__u64(json, "untimed", figures->untimed);
    json__u64(json, "bytes_sent_seen", figures->bytes_sent);
    json__u64(json, "bytes_received_seen", figures->bytes_received);
    json__u64(json, "bytes_posted_unseen", figures->hidden_capacity_bytes);
    json__u64(json, "hidden_receives", figures->hidden_receives);
    json__u64(json, "unsized", figures->unsized);
    json__bool(json, "time_is_lower_bound", marks.time == MARK_AT_LEAST);
    json__bool(json, "sent_is_lower_bound", marks.sent != MARK_EXACT);
    json__bool(json, "received_is_lower_bound", marks.received != MARK_EXACT);
}

void json_parts__calls(GString *json, const GArray *calls)
{
    json__open(json, "calls", '{');
    FOR_EACH_ELEMENT (struct call, call, calls) {
        json__key(json, call->name);
        json__open(json, NULL, '{');
        json__string(json, "class", call->class_name);
        write_figures(json, &call->figures);
        write_histogram(json, "latency_histogram", call->latency_ns);
        write_histogram(json, "size_histogram", call->message_bytes);
        json__bool(json, "size_histogram_is_partial",
                   marks__of_call(&call->figures).sizes != MARK_EXACT);
        json__close(json, '}');
    }
    json__close(json, '}');
}

static void write_sites(GString *json, const GPtrArray *sites)
{
    json__open(json, "sites", '[');
    for (guint i = 0; i < sites->len; i++) {
        const struct site *site = sites->pdata[i];

        json__open(json, NULL, '{');
        json__string(json, "call", site->call);
        json_parts__place(json, site->stack);
        write_figures(json, &site->figures);
        json__close(json, '}');
    }
    json__close(json, ']');
}

/* For ranks and tags alike: the wildcard is "any", and no other negative value means anything. */
static void write_rank_or_tag(GString *json, const char *key, s32 value)
{
    G_STATIC_ASSERT(RANK_ANY - TAG_ANY == 0); // NOLINT(misc-redundant-expression)

    if (value == RANK_ANY)
        json__string(json, key, "any");
    else
        json__u64_or_null(json, key, value, value >= 0);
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
    json__open(json, "peers", '[');
    FOR_EACH_ELEMENT (struct peer, peer, sorted) {
        json__open(json, NULL, '{');
        write_rank_or_tag(json, "rank", peer->rank);
        json__u64(json, "messages", peer->messages);
        json__u64(json, "bytes", peer->bytes);
        json__close(json, '}');
    }
    json__close(json, ']');
}

static void write_open_call(GString *json, const struct open_call *call)
{
    if (!call->name) {
        json__null(json, "open_call");
        return;
    }
    json__open(json, "open_call", '{');
    json__string(json, "name", call->name);
    write_rank_or_tag(json, "peer", call->peer);
    write_rank_or_tag(json, "tag", call->tag);
    json_parts__place(json, call->stack);
    json__u64(json, "elapsed_ns", call->elapsed_ns);
    json__bool(json, "elapsed_is_lower_bound", call->began_before_attach);
    json__close(json, '}');
}

static void write_handles(GString *json, const GArray *handles)
{
    json__open(json, "handles", '{');
    FOR_EACH_ELEMENT (struct handle_use, use, handles) {
        json__key(json, use->kind);
        json__open(json, NULL, '{');
        json__bool(json, "tracked", use->tracked);
        json__u64_or_null(json, "made", use->made, use->tracked);
        json__u64_or_null(json, "freed", use->freed, use->tracked);
        json__u64_or_null(json, "live", handle_use__live(use), use->tracked);
        json__u64_or_null(json, "peak", use->peak, use->tracked);
        if (use->tracked)
            write_histogram(json, "lifetime_histogram", use->lifetime_ns);
        else
            json__null(json, "lifetime_histogram");
        json__close(json, '}');
    }
    json__close(json, '}');
}

static void write_resources(GString *json, const struct rank *rank)
{
    const struct resources *resources = &rank->resources;

    if (!resources->known) {
        json__null(json, "resources");
        return;
    }
    json__open(json, "resources", '{');
    json__u64(json, "user_ns", resources->user_ns);
    json__u64(json, "system_ns", resources->system_ns);
    json__u64(json, "peak_memory_bytes", resources->peak_memory_bytes);
    json__u64(json, "minor_faults", resources->minor_faults);
    json__u64(json, "major_faults", resources->major_faults);
    json__u64(json, "voluntary_switches", resources->voluntary_switches);
    json__u64(json, "involuntary_switches", resources->involuntary_switches);
    json__u64_or_null(json, "cpu_wait_ns", rank->scheduling.runnable_ns, rank->scheduling.known);
    json__u64(json, "read_bytes", resources->read_bytes);
    json__u64(json, "written_bytes", resources->written_bytes);
    json__u64(json, "peak_threads", resources->peak_threads);
    json__string(json, "cpus", resources->cpus);
    json__close(json, '}');
}

void json_parts__overhead(GString *json, const struct overhead *overhead)
{
    json__u64(json, "probe_hits", overhead->probe_hits);
    json__u64(json, "samples", overhead->samples);
    json__u64(json, "cost_ns", overhead->cost_ns);
    if (overhead->delay_ns)
        json__u64(json, "delay_ns", overhead->delay_ns);
    else
        json__null(json, "delay_ns");
}

static void write_life(GString *json, const struct rank *rank)
{
    json__bool(json, "saw_init", rank->saw_init);
    json__bool(json, "began_finalize", rank__began_finalize(rank));
    json__bool(json, "saw_finalize", rank->saw_finalize);
    json__string(json, "end", rank_end_names[rank->end]);
    json__u64_or_null(json, "exit_status", (u32)rank->end_code, rank->end == END_EXITED);
    json__u64_or_null(json, "signal", (u32)rank->end_code, rank->end == END_SIGNALLED);
    json__u64_or_null(json, "start_unix_ns", rank->start_unix_ns, rank->start_unix_ns > 0);
    json__u64(json, "wall_ns", rank->wall_ns);
    json__u64(json, "tracing_ns", rank->tracing_ns);
    json__u64(json, "mpi_ns", rank__mpi_ns(rank));
    json__u64(json, "progress_ns", rank->progress_ns);
    json__bool(json, "estimated", rank__is_estimated(rank));
    json__u64(json, "mpi_error_ns", rank->mpi_sampled_error_ns);
    json__u64(json, "mpi_threads", MAX(rank->mpi_threads, 1));
}

/* The members that a window has too. */
static void write_basics(GString *json, const struct rank *rank)
{
    write_rank_or_tag(json, "rank", rank->rank);
    json__string(json, "host", rank->host);
    json__u64(json, "pid", rank->pid);
    json__string(json, "program", rank->program);
    json__string(json, "command", rank->command);
    write_life(json, rank);
    json_parts__calls(json, rank->calls);
    json_epochs__series(json, rank);
}

void json_parts__rank_in_window(GString *json, const struct rank *rank)
{
    static const char *const unknown[] = {"sites",     "peers",   "regions",   "counters",
                                          "open_call", "handles", "resources", "overhead"};

    json__open(json, NULL, '{');
    write_basics(json, rank);
    for (size_t i = 0; i < G_N_ELEMENTS(unknown); i++)
        json__null(json, unknown[i]);
    json__close(json, '}');
}

void json_parts__rank(GString *json, const struct rank *rank, struct groups *scratch)
{
    json__open(json, NULL, '{');
    write_basics(json, rank);
    summary__merge_sites(rank, scratch);
    write_sites(json, groups__items(scratch));
    write_peers(json, rank->peers);
    json__bool(json, "peers_are_lower_bounds", rank__has_partial_peers(rank));
    json_regions__rank(json, rank);
    json_analysis__rank(json, rank);
    write_open_call(json, &rank->open_call);
    write_handles(json, rank->handles);
    queues__write_json(json, rank);
    write_resources(json, rank);
    json__open(json, "overhead", '{');
    json_parts__overhead(json, &rank->overhead);
    json__close(json, '}');
    json__close(json, '}');
}
