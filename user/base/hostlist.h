/* Lists of hosts as Slurm writes them: "n[01-03,7],gpu[1-2]-ib". */
#pragma once

#include <glib.h>

#define HOSTLIST_MAX_HOSTS 262144

/* A new array of strings; NULL if the list is malformed or too long. */
GPtrArray *hostlist__expand(const char *list);
