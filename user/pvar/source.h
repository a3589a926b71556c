/* What a tracer provides for each process. `traced` is the tracer's own object for it. */
#pragma once

#include "pvar/variable.h"
#include "record/record.h"

struct pvar_source {
    /* A new rank with the figures so far, but no sites, stacks, peers, leaks or findings. */
    struct rank *(*measure)(void *traced);
    /* Adds the regions and counters, which take longer, to such a rank. */
    void (*add_regions)(void *traced, struct rank *rank);
    /* How well the calls of a function in the call table have been counted. */
    enum quality (*coverage)(void *traced, unsigned function);
    /* The most, or the fewest, live handles of a kind since that was last asked. */
    u64 (*take_extreme)(void *traced, const char *kind, bool most, u64 *live);
};
