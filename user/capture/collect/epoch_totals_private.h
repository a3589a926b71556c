/* Every GArray is a column of series.h, but with a running total for each reading. */
#pragma once

#include "capture/collect/epoch_totals.h"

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
