/* Turns the kernel's maps and the sampler's estimates into the ranks of a record. */
#pragma once

#include "capture/state/state.h"

/* Changes nothing in the kernel, so it also serves for a job that goes on. */
void harvest__ranks(struct session *session, const GPtrArray *tracees, struct record *record);

/* One rank, cheaply: no map is swept, so it has no sites, stacks, peers, leaks or findings. */
struct rank *harvest__brief(struct tracee *tracee);
/* Adds its regions, tags and counters, sweeping their maps if it has any. */
void harvest__brief_regions(struct tracee *tracee, struct rank *rank);
