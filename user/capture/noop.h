/*
 * --noop: a library, preloaded into the job, whose functions return MPI_SUCCESS and do nothing.
 * It is put together in memory, so it needs no compiler and leaves no file.
 */
#pragma once

#include <glib.h>

/* Machine code that returns 0. */
extern const guint8 noop_code[8];
extern const guint16 noop_machine;

/* A shared object that exports each of the names. */
GBytes *noop__library(const GPtrArray *names);

/*
 * For the process that is about to become the job: sets LD_PRELOAD so that the functions, given
 * by their MPI_ names, do nothing in it and its descendants. Returns 0 or a negative errno.
 */
int noop__preload(const GPtrArray *functions);
