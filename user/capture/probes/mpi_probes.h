/*
 * The probes on one process's MPI library, for the files of probes/.
 *
 * A link for all processes would be cheaper on a full node, but it is in every process that maps
 * the library from that instant on: in other jobs, and in translators, which die of it.
 */
#pragma once

#include "capture/state/state.h"

struct mpi_probes {
    struct probe_set *probes;
    GPtrArray *bindings;        /* modules whose Fortran entry points are among the probes */
    bool wanted[MAX_FUNCTIONS]; /* functions that the process can call */
    u32 return_sites;
};
