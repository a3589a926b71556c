/* Which ranks `mpitrace where` was asked about. */
#pragma once

#include <glib.h>

/*
 * A new set of their process ids, among those that the caller may read. The target is a job's id
 * or key, or else the PID of a rank or launcher; NULL is every job. Those that tracers have
 * sighted are ranks whatever their files are called.
 */
GHashTable *where_target__find_ranks(const char *target, const GPtrArray *statuses);
