/* Counts the traffic of the network namespaces that a job's ranks are in. */
#pragma once

#include "capture/harvest/harvest.h"

/* Begins to count for the tracee's namespace, unless its job does already. */
void network__meter(struct tracee *tracee);
/* Gives each namespace's traffic to the first of its ranks. */
void network__harvest(struct harvest *harvest, const GPtrArray *tracees);
