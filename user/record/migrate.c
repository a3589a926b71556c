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

/* Version 1 has another name for this key. */
void migrate__rank_line(json_t *line)
{
    json_t *timeline = json_object_get(line, "timeline"), *id = json_object_get(timeline, "serial");

    if (id && !json_object_get(timeline, "tracee_id"))
        json_object_set(timeline, "tracee_id", id);
}

void migrate__rank(struct rank *rank, u64 version)
{
    if (version < 2)
        average_over_threads(rank);
}
