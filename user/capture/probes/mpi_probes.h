/*
 * Gives each process probes of its own.
 *
 * A link for all processes would be cheaper on a full node, but it is in every process that maps
 * the library from that instant on: in other jobs, and in translators, which die of it.
 */
#pragma once

#include "capture/state/state.h"

/* Puts probes on the tracee's MPI library. */
bool mpi_probes__open(struct tracee *tracee, GError **error);
void mpi_probes__close(struct tracee *tracee);
