/*
 * A rank's figures over time. Its wall time is cut into epochs, and each GArray of u64 here is a
 * column with one number for each. Read columns with series__at: one that is all zero is empty.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "bpf/shared/types.h"
#include "record/figures.h"

/*
 * As in struct figures. A call counts in the epoch in which it began, its time is spread over the
 * epochs that it covers, and its bytes fall where they became known.
 */
struct call_series {
    const char *name;
    const char *class_name;
    GArray *count, *time_ns, *untimed;
    GArray *bytes_sent, *bytes_received;
    GArray *hidden_receives, *hidden_capacity_bytes, *unsized;
    GArray *partial; /* not 0 where some calls went uncounted */
    GArray *sampled_ns, *sampled_error_ns;
};

/* Only for kinds that were tracked throughout. */
struct handle_series {
    const char *kind;
    GArray *live; /* at the end of the epoch */
};

struct series {
    u64 epoch_ns;    /* the nominal length, which doubles as the run grows */
    GArray *wall_ns; /* the true lengths, end to end from the rank's start_unix_ns */
    GArray *tracing_ns;
    GArray *mpi_ns, *mpi_sampled_ns, *mpi_sampled_error_ns;
    GArray *file_wait_ns;
    GArray *memory_bytes; /* resident, at the end of the epoch; 0 is unknown */
    GArray *calls;        /* struct call_series, without MPI's init and finalize functions */
    GArray *handles;      /* struct handle_series */
};

/* 0 for a record that has no series. */
static inline guint series__length(const struct series *series)
{
    return series->wall_ns->len;
}

static inline u64 series__at(const GArray *column, guint epoch)
{
    return epoch < column->len ? g_array_index(column, u64, epoch) : 0;
}

/* As rank__own_ns. */
static inline u64 series__own_ns(const struct series *series, guint epoch)
{
    u64 wall_ns = series__at(series->wall_ns, epoch);

    return wall_ns - MIN(series__at(series->tracing_ns, epoch), wall_ns);
}

/* Measured and sampled time together. */
static inline u64 series__mpi_ns(const struct series *series, guint epoch)
{
    return capped_sum(series__at(series->mpi_ns, epoch), series__at(series->mpi_sampled_ns, epoch));
}

static inline bool series__is_estimated(const struct series *series, guint epoch)
{
    return series__at(series->mpi_sampled_ns, epoch) ||
           series__at(series->mpi_sampled_error_ns, epoch);
}

struct class_time {
    u64 time_ns; /* measured and estimated together */
    bool estimated;
};

/* The time in one class of functions, such as "p2p" or "io". The name must be interned. */
struct class_time series__class_time(const struct series *series, const char *class_name,
                                     guint epoch);
/* The time in MPI-IO, less the waiting for other ranks. */
u64 series__io_ns(const struct series *series, guint epoch);

/* Adds to one number of a column, which grows only as far as it must. */
void series__add(GArray *column, guint epoch, u64 amount);

/* The members that add up from epoch to epoch, numbered alike in both structs. */
#define CALL_SUM_COUNT 9
GArray *call_series__sum(const struct call_series *call, unsigned sum);
u64 *figures__sum(const struct figures *figures, unsigned sum);

/* The figures of the epochs from first up to, but without, end. They have no min_ns or max_ns. */
void call_series__figures(const struct call_series *call, guint first, guint end,
                          struct figures *figures);
u64 series__total(const GArray *column, guint first, guint end);
/* Of a column of errors, which are independent from one epoch to the next. */
u64 series__total_error(const GArray *column, guint first, guint end);
/* Whether there is a call, or any time or bytes. */
bool figures__any(const struct figures *figures);
