/* The libraries that `run` loads into a job. Both are made in memory, and leave no file. */
#pragma once

#include <glib.h>

/*
 * For the process that is about to become the job: as execvp, with the agent, which will announce
 * the job's processes at the gate of this marker. The MPI functions of noop_functions, which may be
 * NULL, do nothing in the job. Returns only on failure, with errno set if error is not.
 */
void preload__exec(char **command, const char *marker, const GPtrArray *noop_functions,
                   GError **error);
