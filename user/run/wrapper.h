/* `run` in the per-rank form, where a launcher has started it in place of each rank. */
#pragma once

#include "mpi/launcher.h"
#include "run/delegate.h"

/* Whether this process is one of several ranks, by what the launcher has told it. */
bool wrapper__is_needed(struct identity *identity);

/*
 * Runs the rank, and returns its status or dies of its signal. The command lies within argv. The
 * delegate is NULL for a caller with privilege.
 */
int wrapper__run(const struct trace_request *request, struct delegate *delegate,
                 const struct identity *identity, char **argv, char **command);
