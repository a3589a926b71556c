/* Finds the files that hold a module's debug information, on local disks only. */
#pragma once

#include "elf/module.h"

/* Each returns a new reference, or NULL. */

/* The module itself, or its separate debug file. */
struct module *debug_file__find(struct module *module);
/* The file in which dwz has put what this debug file of the module shares with others. */
struct module *debug_file__find_shared(const struct module *module,
                                       const struct module *debug_file);
