/*
 * A repeat remembers what one call added to the tables. While its thread makes the same call again
 * and again, the agent only counts here, and adds to the tables once in a batch. The tracer adds
 * what is pending to its copies of them, so both use the function below.
 */
#pragma once

#include "agent/shared/tables.h"

#define REPEAT_KEY_WORDS 8
#define SITE_IN_PYTHON 1 /* as an offset: the site is not on the stack, and takes a walk */

/* The tables that a repeat adds to. */
#define REPEAT_TABLES(X)                                                                           \
    X(functions)                                                                                   \
    X(sites)                                                                                       \
    X(region_calls) X(peers) X(waits) X(comm_uses) X(estimates) X(sent_routes) X(received_routes)
#define AS_NODE_NUMBER(name) u32 name;

/* Of the requests that a repeat has posted, or of its own receives. */
struct completions {
    u64 count, bytes;
    u64 time_ns, shared_ns; /* as in struct wait_totals */
};

struct batch {
    u32 calls;
    u32 clocked;
    u32 diverted; /* they turned out differently, and the call model counted them */
    u64 bytes_sent;
    u64 sent_tags, received_tags, last_send_ns; /* as in struct route_totals */
    u64 hidden_capacity_bytes; /* of the receives posted, less that of those completed */
    u64 time_ns, max_ns, inverted_min_ns;
    struct estimated_time long_calls; /* that were not clocked, and in which the clock ticked */
    struct completions completions;
    u16 latency_ns[HISTOGRAM_BUCKETS];
    u16 message_bytes[HISTOGRAM_BUCKETS];
};

/* It has no bool, since the tracer reads whatever a job has written there. */
struct repeat {
    u64 context; /* 0 in an empty one */
    u64 return_address;
    u64 site; /* the return address into the program, or a hash of a place in Python */
    u64 key[REPEAT_KEY_WORDS];
    struct repeat *successor; /* that its thread came to after it, the last time */
    u16 site_offset;          /* above the stack pointer, through a binding; else 0 */
    u16 index;
    s32 status_source;
    u16 first_clocked, length; /* of the batch */
    u32 outstanding;           /* requests that it has posted, for which it must stay */
    struct batch batch;
    u64 typical_ns; /* what a call that was not clocked is taken to last, unless by_ticks */
    u64 began_ns;   /* the batch */
    u8 by_ticks;    /* its time is estimated from the ticks alone */

    /* Of each call; but a point-to-point call's bytes are those of one element. */
    u32 cost_ps;
    u64 bytes_sent, bytes_received;
    u64 capacity_bytes; /* of a receive whose status tells its size */
    u32 request_flags;  /* 0 unless it posts one */
    u8 sends_message, may_work_long;
    u8 received_bucket; /* plus 1; 0 if there is no such message, or its status tells */
    struct {
        REPEAT_TABLES(AS_NODE_NUMBER)
    } nodes;

    /* For the view of a call in progress. */
    u32 function;
    s32 peer, dest;
    u64 place, region, comm, comm_id;
};

/* Whether a handle among a repeat's arguments may stand for another object after such a call. */
static inline bool outdates_repeats(const struct call_rule *rule)
{
    return rule->freed_kind == HANDLE_DATATYPE || rule->freed_kind == HANDLE_COMM ||
           rule->class == CLASS_INIT;
}

static inline u64 repeat__count(const struct repeat *repeat)
{
    return repeat->batch.calls - repeat->batch.diverted;
}

static inline bool repeat__has_pending(const struct repeat *repeat)
{
    return repeat->batch.calls || repeat->batch.completions.count;
}

static inline u32 histogram_bucket(u64 value)
{
    u32 bucket = value ? 64 - __builtin_clzll(value) : 0;

    return bucket < HISTOGRAM_BUCKETS ? bucket : HISTOGRAM_BUCKETS - 1;
}

static inline void batch__add_arrival(struct batch *batch, u64 bytes)
{
    batch->completions.bytes += bytes;
    batch->message_bytes[histogram_bucket(bytes)]++;
}

static inline u64 variance_of(u64 time_ns)
{
    return (time_ns / VARIANCE_ROOT_NS) * (time_ns / VARIANCE_ROOT_NS);
}

/* One call that was clocked stands for the others, so the whole of it is uncertain. */
static inline struct estimated_time repeat__estimate(const struct repeat *repeat)
{
    const struct batch *batch = &repeat->batch;
    u64 unclocked = batch->calls - batch->clocked;
    u64 short_ns = repeat->by_ticks ? 0 : unclocked * repeat->typical_ns;

    /* An estimate of nothing would pass for none. */
    return (struct estimated_time){(short_ns ?: unclocked != 0) + batch->long_calls.time_ns,
                                   variance_of(short_ns) + batch->long_calls.variance};
}

static inline void repeat__add_totals(const struct repeat *repeat, struct call_totals *totals)
{
    totals->count += repeat__count(repeat);
    totals->bytes_sent += repeat->batch.bytes_sent;
    totals->bytes_received += repeat__count(repeat) * repeat->bytes_received;
    totals->time_ns += repeat->batch.time_ns;
    totals->bytes_received += repeat->batch.completions.bytes;
    if (repeat->request_flags) {
        u64 hidden =
            repeat->capacity_bytes ? repeat__count(repeat) - repeat->batch.completions.count : 0;

        totals->handles_made += repeat__count(repeat);
        totals->hidden_receives += hidden;
        totals->hidden_capacity_bytes += repeat->batch.hidden_capacity_bytes;
    }
    if (totals->max_ns < repeat->batch.max_ns)
        totals->max_ns = repeat->batch.max_ns;
    if (totals->inverted_min_ns < repeat->batch.inverted_min_ns)
        totals->inverted_min_ns = repeat->batch.inverted_min_ns;
}

static inline void repeat__add_function(const struct repeat *repeat, struct function_totals *sums)
{
    repeat__add_totals(repeat, &sums->totals);
    for (u32 i = 0; repeat->batch.clocked && i < HISTOGRAM_BUCKETS; i++)
        sums->latency_ns[i] += repeat->batch.latency_ns[i];
    for (u32 i = 0; i < HISTOGRAM_BUCKETS; i++)
        sums->message_bytes[i] += repeat->batch.message_bytes[i];
    if (repeat->received_bucket)
        sums->message_bytes[(repeat->received_bucket - 1) % HISTOGRAM_BUCKETS] +=
            repeat__count(repeat);
}

static inline void repeat__add_route(struct route_totals *route, u64 count, u64 tags, u64 last_ns)
{
    route->messages += count;
    route->tags |= tags;
    route->last_ns = route->last_ns > last_ns ? route->last_ns : last_ns;
}

#define AS_NODE_CASE(name)                                                                         \
    case TABLE_##name:                                                                             \
        return repeat->nodes.name;

/* The node of this table that the batch belongs to, or 0. */
TABLE_INLINE u32 repeat__node(const struct repeat *repeat, enum table_id id)
{
    switch (id) {
        REPEAT_TABLES(AS_NODE_CASE)
    default:
        return 0;
    }
}

/* Adds the batch to that node's value. */
TABLE_INLINE void repeat__add(const struct repeat *repeat, enum table_id id, void *value)
{
    struct estimated_time estimate = repeat__estimate(repeat);
    u64 count = repeat__count(repeat), time_ns = repeat->batch.time_ns + estimate.time_ns;

    if (id == TABLE_functions) {
        repeat__add_function(repeat, value);
    } else if (id == TABLE_peers) {
        ((struct peer_totals *)value)->messages += count;
        ((struct peer_totals *)value)->bytes += repeat->batch.bytes_sent;
    } else if (id == TABLE_sent_routes) {
        repeat__add_route(value, count, repeat->batch.sent_tags, repeat->batch.last_send_ns);
    } else if (id == TABLE_received_routes) {
        repeat__add_route(value, count, repeat->batch.received_tags, 0);
    } else if (id == TABLE_waits && repeat->request_flags) {
        ((struct wait_totals *)value)->count += repeat->batch.completions.count;
        ((struct wait_totals *)value)->time_ns += repeat->batch.completions.time_ns;
        ((struct wait_totals *)value)->shared_ns += repeat->batch.completions.shared_ns;
    } else if (id == TABLE_waits) {
        ((struct wait_totals *)value)->count += count;
        ((struct wait_totals *)value)->time_ns += time_ns;
    } else if (id == TABLE_comm_uses) {
        ((struct comm_use *)value)->calls += count;
        ((struct comm_use *)value)->time_ns += time_ns;
    } else if (id == TABLE_estimates) {
        ((struct estimated_time *)value)->time_ns += estimate.time_ns;
        ((struct estimated_time *)value)->variance += estimate.variance;
    } else {
        repeat__add_totals(repeat, value);
    }
}

static inline void repeat__add_to_process(const struct repeat *repeat, struct process *process)
{
    process->hits[repeat->function % MAX_FUNCTIONS] += repeat__count(repeat);
    process->hit_count += repeat__count(repeat);
    process->outer_calls += repeat__count(repeat);
    process->mpi_ns += repeat->batch.time_ns;
}
