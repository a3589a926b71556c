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
