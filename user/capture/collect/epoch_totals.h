/* A tracee's running totals at the ends of its epochs, and the series that they give. */
#pragma once

#include "capture/sample/sampler.h"
#include "capture/state/state.h"

/* The totals at one moment. */
struct reading {
    u64 mpi_ns, tracing_ns;
    struct estimate mpi_estimate;
    u64 open_file_ns; /* so far in collective file calls that have yet to return */
    u64 memory_bytes;
    GArray *functions; /* struct function_reading; one function may stand several times */
};

struct function_reading {
    unsigned function;
    struct figures figures;
    double variance;
};

/* The number counts intervals from the start of the job. */
void epoch_totals__add(struct tracee *tracee, u64 number, u64 now_ns,
                       const struct reading *reading);
/* Joins epochs, by keeping only the readings whose number is a multiple of the stride. */
void epoch_totals__thin(struct tracee *tracee, u64 stride);
void epoch_totals__free(struct epoch_totals *totals_by_epoch);

/* The rest is for the harvest. Every GArray is a column of series.h, but of running totals. */

/* Variances are kept in square microseconds, to fit a column. */
#define VARIANCE_UNIT 1e6

struct function_columns {
    GArray *sums[CALL_SUM_COUNT];
    GArray *variance;
};

/* From the first to the last time that a function's probes may have been off. */
struct off_span {
    u64 from_ns, until_ns; /* until_ns is 0 if they never were */
    bool still_off;        /* at the last reading */
};

struct epoch_totals {
    GPtrArray *columns; /* owns them all */
    GArray *number, *time_ns;
    GArray *mpi_ns, *mpi_sampled_ns, *mpi_variance, *tracing_ns;
    GArray *file_wait_ns, *open_file_ns;
    GArray *memory_bytes;
    GArray *live[MAX_TRACKED_KINDS];
    struct function_columns *functions[MAX_FUNCTIONS];
    struct off_span off[MAX_FUNCTIONS];
    u64 last_reading_ns;
};

/* The function's span, brought up to now. */
struct off_span epoch_totals__off_span(const struct tracee *tracee, unsigned function, u64 now_ns);
struct epoch_totals *epoch_totals__of(struct tracee *tracee);
