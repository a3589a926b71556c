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
