/* The modules of a process that some duty has dealt with. */
#pragma once

#include "elf/space.h"

/* Starts as all zeros. */
struct module_set {
    GHashTable *modules;
};

/* Adds those that are mapped now, and returns an array of the ones that are new to the set. */
GPtrArray *module_set__add_mapped(struct module_set *set, const struct space *space);
void module_set__clear(struct module_set *set);
