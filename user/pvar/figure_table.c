/* One row for each of our variables, after the functions that say how sure each figure is. */
#include <stdio.h>
#include <unistd.h>

#include "mpi/calls.h"
#include "os/procfs.h"
#include "pvar/figure_table.h"

static struct pvar_value whole(u64 value, enum quality quality)
{
    return (struct pvar_value){.whole = quality == QUALITY_UNKNOWN ? 0 : value, .quality = quality};
}

static enum quality bound_if(bool some_missed)
{
    return some_missed ? QUALITY_LOWER_BOUND : QUALITY_EXACT;
}

static bool has_lost(const struct rank *rank, const char *kind)
{
    return subject__find_item(rank->losses, kind) || subject__find_item(rank->losses, "threads");
}

static struct pvar_value exact(const struct figure_input *input)
{
    return whole(input->field, QUALITY_EXACT);
}

static struct pvar_value estimated(const struct figure_input *input)
{
    return whole(input->field, QUALITY_ESTIMATE);
}

static struct pvar_value call_count(const struct figure_input *input)
{
    const struct call *call = input->item;

    return whole(input->field, bound_if(call->figures.partial || input->rank->trace_was_off ||
                                        has_lost(input->rank, "functions")));
}

static struct pvar_value call_time(const struct figure_input *input)
{
    const struct figures *figures = &((const struct call *)input->item)->figures;

    if (figures->sampled_ns || figures->partial)
        return whole(figures->time_ns + figures->sampled_ns, QUALITY_ESTIMATE);
    return whole(figures->time_ns, MAX(call_count(input).quality, bound_if(figures->untimed)));
}

static struct pvar_value bytes_sent(const struct figure_input *input)
{
    const struct figures *figures = &((const struct call *)input->item)->figures;

    if (figures->unsized && !input->field)
        return whole(0, QUALITY_UNKNOWN);
    return whole(input->field,
                 MAX(call_count(input).quality, bound_if(figures->unsized || figures->untimed)));
}

static struct pvar_value bytes_received(const struct figure_input *input)
{
    const struct call *call = input->item;

    return whole(input->field,
                 MAX(bytes_sent(input).quality, bound_if(call->figures.hidden_receives)));
}

static bool is_sampled(const struct rank *rank)
{
    return rank->mpi_sampled_ns || rank->mpi_sampled_error_ns;
}

static struct pvar_value mpi_time(const struct figure_input *input)
{
    return whole(input->rank->mpi_ns + input->rank->mpi_sampled_ns,
                 is_sampled(input->rank) ? QUALITY_ESTIMATE : bound_if(input->rank->trace_was_off));
}

static struct pvar_value mpi_share(const struct figure_input *input)
{
    struct pvar_value share = mpi_time(input);
    u64 own_ns = rank__own_ns(input->rank);

    if (!own_ns)
        return whole(0, QUALITY_UNKNOWN);
    share.real = MIN((double)share.whole / (double)own_ns, 1);
    return share;
}

static struct pvar_value current_call(const struct figure_input *input)
{
    const struct rank *rank = input->rank;
    const struct open_call *open = &rank->open_call;
    bool sees_every_call = (rank->by_agent || !is_sampled(rank)) && !rank->trace_was_off;
    bool sure = open->name ? !open->may_repeat : sees_every_call;

    return whole(open->name ? calls__find(open->name) ?: FIRST_UNLISTED_ID : 0,
                 sure ? QUALITY_EXACT : QUALITY_ESTIMATE);
}

static struct pvar_value current_time(const struct figure_input *input)
{
    return whole(input->field, MAX(current_call(input).quality,
                                   bound_if(input->rank->open_call.began_before_attach)));
}

static struct pvar_value current_peer(const struct figure_input *input)
{
    const struct open_call *open = &input->rank->open_call;

    return whole(open->peer,
                 open->name && open->peer != RANK_UNKNOWN ? QUALITY_EXACT : QUALITY_UNKNOWN);
}

static struct pvar_value current_tag(const struct figure_input *input)
{
    const struct open_call *open = &input->rank->open_call;

    return whole(open->tag, open->name && open->tag != TAG_NONE ? QUALITY_EXACT : QUALITY_UNKNOWN);
}

static struct pvar_value handle_count(const struct figure_input *input)
{
    const struct handle_use *use = input->item;

    return whole(input->field,
                 use->tracked ? bound_if(has_lost(input->rank, "handles")) : QUALITY_UNKNOWN);
}

/* Those that were made before the tracer came are not among them. */
static struct pvar_value handle_level(const struct figure_input *input)
{
    return whole(input->field, MAX(handle_count(input).quality, bound_if(!input->rank->saw_init)));
}

static struct pvar_value live_handles(const struct figure_input *input)
{
    const struct handle_use *use = input->item;

    return whole(use->made - MIN(use->freed, use->made), handle_level(input).quality);
}

static struct pvar_value fewest_handles(const struct figure_input *input)
{
    return whole(0, handle_level(input).quality);
}

static struct pvar_value pending_requests(const struct figure_input *input)
{
    static const struct handle_use none = {.tracked = true};
    const char *kind = calls__handle_kind_name(HANDLE_REQUEST);
    struct figure_input requests = *input;

    requests.item = subject__find_item(input->rank->handles, kind) ?: (const void *)&none;
    return live_handles(&requests);
}

static struct pvar_value resource(const struct figure_input *input)
{
    return whole(input->field, input->rank->resources.known ? QUALITY_EXACT : QUALITY_UNKNOWN);
}

static struct pvar_value resident_memory(const struct figure_input *input)
{
    u64 bytes = procfs__resident_bytes(input->subject->pid);

    return whole(bytes, bytes ? QUALITY_EXACT : QUALITY_UNKNOWN);
}

static struct pvar_value queue_length(const struct figure_input *input)
{
    return whole(input->field,
                 input->rank->queue_samples.count ? QUALITY_ESTIMATE : QUALITY_UNKNOWN);
}

static struct pvar_value in_region(const struct figure_input *input)
{
    return whole(input->field, bound_if(((const struct region *)input->item)->partial));
}

static bool misses_calls(const struct region *region)
{
    return region->partial || region->calls_partial;
}

static struct pvar_value region_mpi_time(const struct figure_input *input)
{
    const struct region *region = input->item;

    if (misses_calls(region))
        return whole(input->field, QUALITY_LOWER_BOUND);
    return region->mpi_estimated ? estimated(input) : exact(input);
}

static struct pvar_value region_calls(const struct figure_input *input)
{
    const GArray *calls = ((const struct region *)input->item)->calls;
    u64 count = 0;

    for (guint i = 0; calls && i < calls->len; i++)
        count += g_array_index(calls, struct call, i).figures.count;
    return whole(count, bound_if(misses_calls(input->item)));
}

static struct pvar_value event_count(const struct figure_input *input)
{
    const struct counter *counter = input->item;

    if (counter->unavailable)
        return whole(0, QUALITY_UNKNOWN);
    return whole(input->field,
                 counter->scaled ? QUALITY_ESTIMATE : bound_if(counter->lost_readings));
}

static struct pvar_value events_in_mpi(const struct figure_input *input)
{
    const struct counter *counter = input->item;

    if (counter->partial && !counter->in_mpi)
        return whole(0, QUALITY_UNKNOWN);
    return whole(input->field, MAX(event_count(input).quality, bound_if(counter->partial)));
}

#define CLASS(name) MPITRACE_PVAR_CLASS_##name
#define OF_RANK(verbosity, get, member)                                                            \
    MPITRACE_PVAR_BIND_NO_OBJECT, verbosity, get, offsetof(struct rank, member)
#define OF(bind, type, verbosity, get, member)                                                     \
    MPITRACE_PVAR_BIND_##bind, verbosity, get, offsetof(struct type, member)
#define OF_CALL(verbosity, get, member) OF(FUNCTION, call, verbosity, get, figures.member)
#define OF_HANDLES(verbosity, get, member) OF(HANDLE_KIND, handle_use, verbosity, get, member)

// clang-format off
const struct figure figure_table[] = {
    {"calls", "count", CLASS(COUNTER), OF_CALL(1, call_count, count),
     "Calls of each MPI function, those in progress included"},
    {"calls", "time_ns", CLASS(TIMER), OF_CALL(1, call_time, time_ns),
     "Time in each MPI function, summed over threads"},
    {"calls", "bytes_sent", CLASS(AGGREGATE), OF_CALL(1, bytes_sent, bytes_sent),
     "Bytes that each MPI function sent or wrote"},
    {"calls", "bytes_received", CLASS(AGGREGATE), OF_CALL(1, bytes_received, bytes_received),
     "Bytes that each MPI function received or read"},
    {"time", "wall_ns", CLASS(TIMER), OF_RANK(1, exact, wall_ns),
     "Time since MPI_Init returned or the tracer came, up to MPI_Finalize"},
    {"time", "mpi_ns", CLASS(TIMER), OF_RANK(1, mpi_time, mpi_ns),
     "How much of the wall time had any thread in MPI"},
    {"time", "mpi_share", CLASS(PERCENTAGE), OF_RANK(1, mpi_share, mpi_ns),
     "The share of the time that was in MPI calls, from 0 to 1"},
    {"time", "user_ns", CLASS(TIMER), OF_RANK(2, resource, resources.user_ns),
     "CPU time in user mode, to the clock tick"},
    {"time", "system_ns", CLASS(TIMER), OF_RANK(2, resource, resources.system_ns),
     "CPU time in the kernel, to the clock tick"},
    {"current", "call", CLASS(STATE), OF_RANK(1, current_call, open_call.elapsed_ns),
     "The MPI call in progress; the oldest, if several threads are in one"},
    {"current", "elapsed_ns", CLASS(LEVEL), OF_RANK(2, current_time, open_call.elapsed_ns),
     "How long the call in progress has taken"},
    {"current", "peer", CLASS(GENERIC), OF_RANK(2, current_peer, open_call.elapsed_ns),
     "The world rank that the call in progress may wait for; -2 is MPI_ANY_SOURCE"},
    {"current", "tag", CLASS(GENERIC), OF_RANK(2, current_tag, open_call.elapsed_ns),
     "The tag of the call in progress; -2 is MPI_ANY_TAG"},
    {"handles", "live", CLASS(LEVEL), OF_HANDLES(1, live_handles, made),
     "Handles of each kind that were made and not yet freed"},
    {"handles", "most", CLASS(HIGHWATERMARK), OF_HANDLES(2, handle_level, peak),
     "The most handles of each kind that were live at once"},
    {"handles", "fewest", CLASS(LOWWATERMARK), OF_HANDLES(3, fewest_handles, made),
     "The fewest handles of each kind that were live at once"},
    {"handles", "made", CLASS(COUNTER), OF_HANDLES(3, handle_count, made),
     "Handles of each kind that were made"},
    {"requests", "pending", CLASS(LEVEL), OF_RANK(1, pending_requests, wall_ns),
     "Requests not yet waited for or freed; a persistent one counts until it is freed"},
    {"memory", "resident_bytes", CLASS(LEVEL), OF_RANK(1, resident_memory, wall_ns),
     "Resident memory"},
    {"memory", "peak_bytes", CLASS(LEVEL), OF_RANK(2, resource, resources.peak_memory_bytes),
     "The most resident memory since the process began"},
    {"queues", "unexpected", CLASS(LEVEL), OF_RANK(2, queue_length, queue_samples.unexpected),
     "Messages without a receive, in all communicators, at the last sample (Open MPI's ob1)"},
    {"queues", "posted", CLASS(LEVEL), OF_RANK(2, queue_length, queue_samples.posted),
     "Receives without a message, in all communicators, at the last sample (Open MPI's ob1)"},
    {"regions", "entries", CLASS(COUNTER), OF(REGION, region, 1, in_region, entries),
     "Times that each region was entered"},
    {"regions", "wall_ns", CLASS(TIMER), OF(REGION, region, 1, in_region, wall_ns),
     "Time in each region and those within it, summed over threads"},
    {"regions", "mpi_ns", CLASS(TIMER), OF(REGION, region, 1, region_mpi_time, mpi_ns),
     "How much of each region's time was in MPI calls"},
    {"regions", "calls", CLASS(COUNTER), OF(REGION, region, 2, region_calls, entries),
     "MPI calls in each region and those within it"},
    {"events", "total", CLASS(COUNTER), OF(EVENT, counter, 2, event_count, total),
     "The count of each perf event that -e chose"},
    {"events", "in_mpi", CLASS(COUNTER), OF(EVENT, counter, 2, events_in_mpi, in_mpi),
     "How much of each perf event's count was in MPI calls"},
    {"overhead", "probe_hits", CLASS(COUNTER), OF_RANK(5, exact, overhead.probe_hits),
     "Times that a probe was hit"},
    {"overhead", "samples", CLASS(COUNTER), OF_RANK(5, exact, overhead.samples),
     "Samples taken while some probes were off"},
    {"overhead", "cost_ns", CLASS(TIMER), OF_RANK(4, estimated, overhead.cost_ns),
     "What probes and samples have cost the process"},
    {"lost", "count", CLASS(COUNTER), OF(LOSS_KIND, loss, 4, exact, count),
     "What the tracer could not record, by kind"},
    {0},
};
// clang-format on
