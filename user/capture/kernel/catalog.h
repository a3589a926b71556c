/* The functions that this tracer knows by id: the call table's, and others as they turn up. */
#pragma once

#include "capture/kernel/kernel.h"
#include "capture/kernel/options.h"

struct catalog {
    const char *names[MAX_FUNCTIONS]; /* interned */
    const struct call_rule *rules;
};

/* Also gives the kernel its rules. */
void catalog__init(struct catalog *catalog, struct kernel *kernel,
                   const struct capture_options *options);

/* The id for an interned name, a new one if it has no row; 0 if the ids have run out. */
unsigned catalog__id(struct catalog *catalog, const char *name);
