/* What follows from a rank's figures, worked out the same way for every format. */
#pragma once

#include "base/loops.h"
#include "record/record.h"

/* Each receive searches the queue from its start, which shows from about this length. */
#define FLOOD_MESSAGES 100

/* Measured and sampled time together. */
u64 figures__total_ns(const struct figures *figures);
/* The part of that which the counted calls took. */
u64 figures__counted_ns(const struct figures *figures);
/* Whether the time is an estimate, which says nothing of the count. */
bool figures__is_estimated(const struct figures *figures);
/* Whether every call was counted, but only some were timed. */
bool figures__is_partly_timed(const struct figures *figures);

/* Half the width of the 95% interval of its mpi_ns. */
u64 region__mpi_error_ns(const struct region *region);

u64 rank__mpi_ns(const struct rank *rank);
/* Whether its time in MPI is an estimate, as it always is if it misses calls. */
bool rank__is_estimated(const struct rank *rank);
bool rank__misses_calls(const struct rank *rank);
/* Whether messages or bytes may be missing from the rank's peers. */
bool rank__has_partial_peers(const struct rank *rank);
u64 rank__outside_mpi_ns(const struct rank *rank);
/* The wall time that it lost by waiting for a CPU; 0 if that is unknown. */
double rank__starved_ns(const struct rank *rank);
/* Not finite if no time passed. */
double rank__mpi_share(const struct rank *rank);

/* One that ended in MPI_Init has not been seen to return from it either, but has no wall time. */
bool rank__was_joined_late(const struct rank *rank);
bool rank__died_in_finalize(const struct rank *rank);
/* Whether it is past its last chance to free handles, so that those still live have leaked. */
bool rank__proves_leaks(const struct rank *rank);

u64 handle_use__live(const struct handle_use *use);
/* False for a kind whose frees the rank may have missed. */
bool leak__is_reportable(const struct leak *leak, const struct rank *rank);

/* Whether there is a proven leak, or a finding that is an error and not a note. */
bool record__has_errors(const struct record *record);
