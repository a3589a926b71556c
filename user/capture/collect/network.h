/* Counts the traffic of the network namespaces that a job's ranks are in. */
#pragma once

#include "capture/state/state.h"

/* Begins to count for the tracee's namespace, unless its job does already. */
void network__meter(struct tracee *tracee);
/* Gives the namespace's traffic to the first of its ranks. measured is a set, empty at first. */
void network__harvest(const struct tracee *tracee, GHashTable *measured, struct network *network);
