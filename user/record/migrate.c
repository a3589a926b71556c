#include "record/migrate.h"

static void divide(GArray *column, u32 divisor)
{
    for (guint epoch = 0; epoch < column->len; epoch++)
        g_array_index(column, u64, epoch) /= divisor;
}

/* Version 1 summed the time in MPI over threads. Their mean gives the shares that it reported. */
static void average_over_threads(struct rank *rank)
{
    u32 threads = MAX(rank->mpi_threads, 1);

    rank->mpi_ns /= threads;
    rank->mpi_sampled_ns /= threads;
    rank->mpi_sampled_error_ns /= threads;
    divide(rank->series.mpi_ns, threads);
    divide(rank->series.mpi_sampled_ns, threads);
    divide(rank->series.mpi_sampled_error_ns, threads);
}

static void mark_if_sampled(struct figures *figures)
{
    figures->partial |= figures->sampled_ns > 0;
}

/* In version 1, sampled time always stands for calls that were not counted. */
static void mark_uncounted_calls(struct rank *rank)
{
    FOR_EACH_ELEMENT (struct call, call, rank->calls)
        mark_if_sampled(&call->figures);
    FOR_EACH_ELEMENT (struct site, site, rank->sites)
        mark_if_sampled(&site->figures);
    FOR_EACH_ELEMENT (struct region, region, rank->regions)
        FOR_EACH_ELEMENT (struct call, call, region->calls)
            mark_if_sampled(&call->figures);
    FOR_EACH_ELEMENT (struct call_series, call, rank->series.calls)
        for (guint epoch = 0; epoch < call->sampled_ns->len; epoch++)
            series__add(call->partial, epoch,
                        series__at(call->sampled_ns, epoch) && !series__at(call->partial, epoch));
}

/* Version 1 has another name for this key. */
void migrate__rank_line(json_t *line)
{
    json_t *timeline = json_object_get(line, "timeline"), *id = json_object_get(timeline, "serial");

    if (id && !json_object_get(timeline, "tracee_id"))
        json_object_set(timeline, "tracee_id", id);
}

void migrate__rank(struct rank *rank, u64 version)
{
    if (version < 2) {
        average_over_threads(rank);
        mark_uncounted_calls(rank);
    }
}
