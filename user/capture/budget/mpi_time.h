/* The time in which a rank has any thread in MPI, from the sum over its threads. */
#pragma once

#include "capture/state/state.h"

struct mpi_time {
    u64 measured_ns, sampled_ns;
    u64 progress_ns; /* that a progress thread spent there, which the others leave out */
};

/* summed_ns is what the probes have measured up to now_ns, with the calls that are open. */
struct mpi_time mpi_time__of(const struct tracee *tracee, u64 summed_ns, u64 now_ns);
/* The rank's wall time that went to probes and to waiting for the tracer. */
u64 mpi_time__tracing_ns(struct tracee *tracee);
