#include "record/schema.h"

/* The compiler picks the type, so a row cannot disagree with its member. */
// clang-format off
#define TYPE_OF(member) _Generic((member),                                                         \
    bool: FIELD_BOOL, u32: FIELD_U32, s32: FIELD_S32, u64: FIELD_U64, double: FIELD_DOUBLE,        \
    const char *: FIELD_STRING, const struct stack *: FIELD_STACK,                                 \
    struct histogram *: FIELD_HISTOGRAM, GPtrArray *: FIELD_STRINGS, GArray *: FIELD_NUMBERS)
#define ROW(owner, member, ...) {#member, offsetof(struct owner, member), .type = __VA_ARGS__}
// clang-format on

#define VALUE(owner, member) ROW(owner, member, TYPE_OF(((struct owner *)0)->member))
#define ENUM(owner, member, value_names) ROW(owner, member, FIELD_ENUM, .names = (value_names))
#define OBJECT(owner, member, inner) ROW(owner, member, FIELD_OBJECT, .schema = &inner##_schema)
#define INLINE(owner, member, inner) ROW(owner, member, FIELD_INLINE, .schema = &inner##_schema)
#define ARRAY(owner, member, inner) ROW(owner, member, FIELD_ARRAY, .schema = &inner##_schema)
#define COLUMNS(owner, member, inner)                                                              \
    ROW(owner, member, FIELD_ARRAY, .schema = &inner##_schema, .by_columns = true)
#define FIELDS(...) ((const struct field[]){__VA_ARGS__})
#define SCHEMA(owner, ...)                                                                         \
    const struct schema owner##_schema = {sizeof(struct owner), FIELDS(__VA_ARGS__),               \
                                          G_N_ELEMENTS(FIELDS(__VA_ARGS__))}

// clang-format off
SCHEMA(frame,
    VALUE(frame, function),
    VALUE(frame, file),
    VALUE(frame, line),
    VALUE(frame, module),
    VALUE(frame, offset));

static SCHEMA(figures,
    VALUE(figures, count),
    VALUE(figures, time_ns),
    VALUE(figures, min_ns),
    VALUE(figures, max_ns),
    VALUE(figures, untimed),
    VALUE(figures, bytes_sent),
    VALUE(figures, bytes_received),
    VALUE(figures, hidden_receives),
    VALUE(figures, hidden_capacity_bytes),
    VALUE(figures, unsized),
    VALUE(figures, partial),
    VALUE(figures, sampled_ns),
    VALUE(figures, sampled_error_ns));

static SCHEMA(call,
    VALUE(call, name),
    VALUE(call, class_name),
    INLINE(call, figures, figures),
    VALUE(call, latency_ns),
    VALUE(call, message_bytes));

static SCHEMA(site,
    VALUE(site, call),
    VALUE(site, stack),
    INLINE(site, figures, figures));

static SCHEMA(peer,
    VALUE(peer, rank),
    VALUE(peer, messages),
    VALUE(peer, bytes));

static SCHEMA(route,
    VALUE(route, peer),
    VALUE(route, comm_id),
    VALUE(route, messages),
    VALUE(route, tags),
    VALUE(route, call),
    VALUE(route, stack),
    VALUE(route, first_ns),
    VALUE(route, last_ns));

static SCHEMA(collective,
    VALUE(collective, call),
    VALUE(collective, count),
    VALUE(collective, time_ns),
    VALUE(collective, split_count),
    VALUE(collective, split_ns),
    VALUE(collective, wait_ns),
    VALUE(collective, caused_ns),
    VALUE(collective, partial));

static SCHEMA(communicator,
    VALUE(communicator, id),
    VALUE(communicator, matched),
    VALUE(communicator, name),
    VALUE(communicator, made_by),
    VALUE(communicator, stack),
    VALUE(communicator, size),
    VALUE(communicator, own_rank),
    VALUE(communicator, remote_size),
    VALUE(communicator, instances),
    VALUE(communicator, calls),
    VALUE(communicator, time_ns),
    VALUE(communicator, request_ns),
    ARRAY(communicator, collectives, collective));

static SCHEMA(awaited,
    VALUE(awaited, call),
    VALUE(awaited, stack),
    VALUE(awaited, blocking),
    VALUE(awaited, receives),
    VALUE(awaited, source),
    VALUE(awaited, count),
    VALUE(awaited, time_ns),
    VALUE(awaited, shared_ns));

static SCHEMA(open_call,
    VALUE(open_call, name),
    VALUE(open_call, stack),
    VALUE(open_call, peer),
    VALUE(open_call, tag),
    VALUE(open_call, elapsed_ns),
    VALUE(open_call, began_before_attach), VALUE(open_call, may_repeat));

static SCHEMA(stalled_comm,
    VALUE(stalled_comm, members),
    VALUE(stalled_comm, id),
    VALUE(stalled_comm, size),
    VALUE(stalled_comm, name));

static SCHEMA(stalled_operation,
    OBJECT(stalled_operation, comm, stalled_comm),
    VALUE(stalled_operation, peer),
    VALUE(stalled_operation, tag),
    VALUE(stalled_operation, internal_tag),
    VALUE(stalled_operation, tid),
    VALUE(stalled_operation, sends),
    VALUE(stalled_operation, internal));

static SCHEMA(stalled_call,
    VALUE(stalled_call, name),
    VALUE(stalled_call, stack),
    OBJECT(stalled_call, comm, stalled_comm),
    VALUE(stalled_call, tid),
    VALUE(stalled_call, kind),
    VALUE(stalled_call, root),
    VALUE(stalled_call, computes),
    VALUE(stalled_call, is_brief));

static SCHEMA(member_range,
    VALUE(member_range, members),
    VALUE(member_range, first),
    VALUE(member_range, last));

static SCHEMA(stall,
    VALUE(stall, seen_unix_ns),
    VALUE(stall, since_unix_ns),
    VALUE(stall, ran_unix_ns),
    VALUE(stall, ran),
    VALUE(stall, pending_is_whole),
    VALUE(stall, other_threads),
    ARRAY(stall, calls, stalled_call),
    ARRAY(stall, collectives, stalled_call),
    ARRAY(stall, awaited, stalled_operation),
    ARRAY(stall, pending, stalled_operation),
    ARRAY(stall, members, member_range));

static SCHEMA(handle_use,
    VALUE(handle_use, kind),
    VALUE(handle_use, tracked),
    VALUE(handle_use, made),
    VALUE(handle_use, freed),
    VALUE(handle_use, peak),
    VALUE(handle_use, lifetime_ns));

static SCHEMA(leak,
    VALUE(leak, kind),
    VALUE(leak, call),
    VALUE(leak, stack),
    VALUE(leak, count),
    VALUE(leak, made),
    VALUE(leak, bytes),
    VALUE(leak, uncertain));

static SCHEMA(finding,
    VALUE(finding, kind),
    VALUE(finding, is_error),
    VALUE(finding, call),
    VALUE(finding, stack),
    VALUE(finding, origin_call),
    VALUE(finding, origin_stack),
    VALUE(finding, count),
    VALUE(finding, detail));

SCHEMA(buffer_coverage,
    VALUE(buffer_coverage, checked),
    VALUE(buffer_coverage, buffers),
    VALUE(buffer_coverage, bytes),
    VALUE(buffer_coverage, unchecked_buffers),
    VALUE(buffer_coverage, unchecked_bytes),
    VALUE(buffer_coverage, send_buffers),
    VALUE(buffer_coverage, send_bytes),
    VALUE(buffer_coverage, compared_buffers),
    VALUE(buffer_coverage, compared_bytes),
    VALUE(buffer_coverage, watched_buffers),
    VALUE(buffer_coverage, watched_bytes),
    VALUE(buffer_coverage, partial_watches),
    VALUE(buffer_coverage, watchpoint_problem));

static SCHEMA(loss,
    VALUE(loss, kind),
    VALUE(loss, count));

static SCHEMA(resources,
    VALUE(resources, known),
    VALUE(resources, user_ns),
    VALUE(resources, system_ns),
    VALUE(resources, peak_memory_bytes),
    VALUE(resources, minor_faults),
    VALUE(resources, major_faults),
    VALUE(resources, voluntary_switches),
    VALUE(resources, involuntary_switches),
    VALUE(resources, read_bytes),
    VALUE(resources, written_bytes),
    VALUE(resources, switches_unknown),
    VALUE(resources, peak_threads),
    VALUE(resources, cpus));

static SCHEMA(scheduling,
    VALUE(scheduling, known),
    VALUE(scheduling, running_ns),
    VALUE(scheduling, runnable_ns));

static SCHEMA(interface,
    VALUE(interface, name),
    VALUE(interface, sent_bytes),
    VALUE(interface, received_bytes));

static SCHEMA(network,
    VALUE(network, known),
    VALUE(network, sent_bytes),
    VALUE(network, received_bytes),
    ARRAY(network, interfaces, interface));

SCHEMA(call_series,
    VALUE(call_series, name),
    VALUE(call_series, class_name),
    VALUE(call_series, count),
    VALUE(call_series, time_ns),
    VALUE(call_series, untimed),
    VALUE(call_series, bytes_sent),
    VALUE(call_series, bytes_received),
    VALUE(call_series, hidden_receives),
    VALUE(call_series, hidden_capacity_bytes),
    VALUE(call_series, unsized),
    VALUE(call_series, partial),
    VALUE(call_series, sampled_ns),
    VALUE(call_series, sampled_error_ns));

SCHEMA(handle_series,
    VALUE(handle_series, kind),
    VALUE(handle_series, live));

SCHEMA(series,
    VALUE(series, epoch_ns),
    VALUE(series, wall_ns),
    VALUE(series, tracing_ns),
    VALUE(series, mpi_ns),
    VALUE(series, mpi_sampled_ns),
    VALUE(series, mpi_sampled_error_ns),
    VALUE(series, file_wait_ns),
    VALUE(series, memory_bytes),
    ARRAY(series, calls, call_series),
    ARRAY(series, handles, handle_series));

static SCHEMA(overhead,
    VALUE(overhead, probe_hits),
    VALUE(overhead, samples),
    VALUE(overhead, cost_ns),
    VALUE(overhead, delay_ns));

static SCHEMA(counter_share,
    VALUE(counter_share, call),
    VALUE(counter_share, value));

SCHEMA(counter,
    VALUE(counter, name),
    VALUE(counter, unavailable),
    VALUE(counter, total),
    VALUE(counter, in_mpi),
    VALUE(counter, partial),
    VALUE(counter, scaled),
    VALUE(counter, counted_share),
    ARRAY(counter, calls, counter_share));

SCHEMA(region,
    VALUE(region, path),
    VALUE(region, name),
    VALUE(region, depth),
    VALUE(region, entries),
    VALUE(region, wall_ns),
    VALUE(region, mpi_ns),
    VALUE(region, user_ns),
    VALUE(region, system_ns),
    VALUE(region, unclosed),
    VALUE(region, partial),
    VALUE(region, calls_partial),
    VALUE(region, mpi_estimated),
    ARRAY(region, calls, call),
    ARRAY(region, counters, counter));

static SCHEMA(tag,
    VALUE(tag, name),
    VALUE(tag, count),
    VALUE(tag, first_ns),
    VALUE(tag, last_ns),
    VALUE(tag, partial));

static SCHEMA(queue,
    VALUE(queue, comm),
    VALUE(queue, peer),
    VALUE(queue, most_unexpected),
    VALUE(queue, most_posted));

static SCHEMA(queue_samples,
    VALUE(queue_samples, count),
    VALUE(queue_samples, unexpected),
    VALUE(queue_samples, posted));

static SCHEMA(doubt,
    VALUE(doubt, comm_id),
    VALUE(doubt, peer),
    VALUE(doubt, tag),
    VALUE(doubt, receives),
    VALUE(doubt, since_ns));

static SCHEMA(trace_site,
    VALUE(trace_site, function),
    VALUE(trace_site, place),
    VALUE(trace_site, stack));

static SCHEMA(hole,
    VALUE(hole, from_ns),
    VALUE(hole, to_ns));

static SCHEMA(rank_trace,
    VALUE(rank_trace, file),
    VALUE(rank_trace, id),
    VALUE(rank_trace, file_bytes),
    VALUE(rank_trace, tracee_id),
    VALUE(rank_trace, events),
    VALUE(rank_trace, clock_offset_ns),
    VALUE(rank_trace, last_ns),
    VALUE(rank_trace, markers_off_ns),
    VALUE(rank_trace, miscounted_ns),
    OBJECT(rank_trace, dropped, hole),
    OBJECT(rank_trace, cut, hole),
    ARRAY(rank_trace, sites, trace_site),
    ARRAY(rank_trace, communicators, communicator),
    ARRAY(rank_trace, doubts, doubt));

static SCHEMA(profile_node,
    VALUE(profile_node, parent),
    VALUE(profile_node, place),
    ENUM(profile_node, activity, activity_names),
    VALUE(profile_node, time_ns),
    VALUE(profile_node, deviation_ns));

static SCHEMA(rival,
    VALUE(rival, name),
    VALUE(rival, pid),
    VALUE(rival, is_kernel_thread),
    VALUE(rival, time_ns),
    VALUE(rival, deviation_ns));

static SCHEMA(profile,
    VALUE(profile, samples),
    VALUE(profile, period_ns),
    VALUE(profile, unavailable),
    COLUMNS(profile, nodes, profile_node),
    ARRAY(profile, rivals, rival));

static SCHEMA(file_use,
    VALUE(file_use, path),
    VALUE(file_use, by_mpi_io),
    VALUE(file_use, reads),
    VALUE(file_use, writes),
    VALUE(file_use, other_operations),
    VALUE(file_use, bytes_read),
    VALUE(file_use, bytes_written),
    VALUE(file_use, read_ns),
    VALUE(file_use, write_ns),
    VALUE(file_use, other_ns),
    VALUE(file_use, syncs),
    VALUE(file_use, sync_ns),
    VALUE(file_use, independent_operations),
    VALUE(file_use, partial));

const char *const rank_end_names[] = {"running", "exited", "signalled", NULL};

SCHEMA(rank,
    VALUE(rank, rank),
    VALUE(rank, host),
    VALUE(rank, pid),
    VALUE(rank, program),
    VALUE(rank, command),
    VALUE(rank, start_unix_ns),
    VALUE(rank, wall_ns),
    VALUE(rank, tracing_ns),
    VALUE(rank, mpi_ns),
    VALUE(rank, mpi_sampled_ns),
    VALUE(rank, mpi_sampled_error_ns),
    VALUE(rank, file_wait_ns),
    VALUE(rank, progress_ns),
    VALUE(rank, mpi_threads),
    VALUE(rank, saw_init),
    VALUE(rank, began_finalize),
    VALUE(rank, saw_finalize),
    VALUE(rank, trace_was_off),
    VALUE(rank, by_agent),
    ENUM(rank, end, rank_end_names),
    VALUE(rank, end_code),
    OBJECT(rank, open_call, open_call),
    OBJECT(rank, stall, stall),
    OBJECT(rank, resources, resources),
    OBJECT(rank, scheduling, scheduling),
    OBJECT(rank, network, network),
    OBJECT(rank, series, series),
    OBJECT(rank, timeline, rank_trace),
    OBJECT(rank, overhead, overhead),
    OBJECT(rank, queue_samples, queue_samples),
    ARRAY(rank, queues, queue),
    OBJECT(rank, buffers, buffer_coverage),
    ARRAY(rank, calls, call),
    ARRAY(rank, sites, site),
    ARRAY(rank, peers, peer),
    ARRAY(rank, sends, route),
    ARRAY(rank, receives, route),
    VALUE(rank, routes_are_whole),
    ARRAY(rank, communicators, communicator),
    VALUE(rank, communicators_partial),
    ARRAY(rank, awaited, awaited),
    ARRAY(rank, handles, handle_use),
    ARRAY(rank, leaks, leak),
    ARRAY(rank, findings, finding),
    ARRAY(rank, losses, loss),
    ARRAY(rank, regions, region),
    ARRAY(rank, tags, tag),
    ARRAY(rank, counters, counter),
    OBJECT(rank, profile, profile),
    ARRAY(rank, files, file_use));

static SCHEMA(build,
    VALUE(build, module),
    VALUE(build, build_id),
    VALUE(build, is_stripped),
    VALUE(build, has_debug_info),
    VALUE(build, is_ambiguous));

/* The ranks are no field: each has a line of its own. */
SCHEMA(record,
    VALUE(record, job_id),
    VALUE(record, job_key),
    VALUE(record, command),
    VALUE(record, user),
    {"uid", offsetof(struct record, origin.uid), .type = FIELD_U32},
    VALUE(record, size),
    VALUE(record, library),
    VALUE(record, library_path),
    VALUE(record, tracer_version),
    VALUE(record, mode),
    VALUE(record, budget_percent),
    VALUE(record, probe_cost_ns),
    VALUE(record, serial),
    VALUE(record, leaks_listed),
    VALUE(record, suppressed_leaks),
    VALUE(record, suppressed_findings),
    VALUE(record, node_list),
    VALUE(record, node_count),
    VALUE(record, seen_nodes),
    VALUE(record, unprobed),
    ARRAY(record, builds, build),
    VALUE(record, notes));

// clang-format on

// NOLINTBEGIN(misc-no-recursion): as deep as the tables above, whatever the input

void schema__init(const struct schema *schema, void *object)
{
    FOR_EACH_FIELD (field, schema) {
        void *member = field__in(field, object);

        if (field->type == FIELD_ARRAY)
            *(GArray **)member = g_array_new(FALSE, TRUE, field->schema->size);
        else if (field->type == FIELD_NUMBERS)
            *(GArray **)member = g_array_new(FALSE, TRUE, sizeof(u64));
        else if (field->type == FIELD_STRINGS)
            *(GPtrArray **)member = g_ptr_array_new();
        else if (field->schema)
            schema__init(field->schema, member);
    }
}

static void free_array(const struct schema *element_schema, GArray *array)
{
    if (!array)
        return;
    for (size_t i = 0; element_schema && i < array->len; i++)
        schema__clear(element_schema, schema__element(element_schema, array, i));
    g_array_unref(array);
}

void schema__clear(const struct schema *schema, void *object)
{
    FOR_EACH_FIELD (field, schema) {
        void *member = field__in(field, object);

        if (field->type == FIELD_ARRAY || field->type == FIELD_NUMBERS)
            free_array(field->schema, *(GArray **)member);
        else if (field->type == FIELD_STRINGS)
            g_ptr_array_unref(*(GPtrArray **)member);
        else if (field->type == FIELD_HISTOGRAM)
            g_free(*(struct histogram **)member);
        else if (field->schema)
            schema__clear(field->schema, member);
    }
}

void schema__visit_stacks(const struct schema *schema, void *object, stack_visitor *visit,
                          void *context)
{
    FOR_EACH_FIELD (field, schema) {
        void *member = field__in(field, object);

        if (field->type == FIELD_STACK && *(const struct stack **)member)
            visit(member, context);
        else if (field->type == FIELD_ARRAY)
            for (guint i = 0; *(GArray **)member && i < (*(GArray **)member)->len; i++)
                schema__visit_stacks(field->schema,
                                     schema__element(field->schema, *(GArray **)member, i), visit,
                                     context);
        else if (field->schema)
            schema__visit_stacks(field->schema, member, visit, context);
    }
}

// NOLINTEND(misc-no-recursion)

struct rank *rank__new(void)
{
    struct rank *rank = g_new0(struct rank, 1);

    schema__init(&rank_schema, rank);
    rank->open_call.peer = RANK_UNKNOWN;
    rank->open_call.tag = TAG_NONE;
    return rank;
}

void rank__free(struct rank *rank)
{
    if (rank)
        schema__clear(&rank_schema, rank);
    g_free(rank);
}

struct record *record__new(void)
{
    struct record *record = g_new0(struct record, 1);

    schema__init(&record_schema, record);
    record->ranks = g_ptr_array_new_with_free_func((GDestroyNotify)rank__free);
    return record;
}

void record__free(struct record *record)
{
    if (!record)
        return;
    schema__clear(&record_schema, record);
    g_ptr_array_unref(record->ranks);
    g_free(record);
}
