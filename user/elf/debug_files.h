/* Finds the files that hold a module's debug information, on local disks only. */
#pragma once

#include "elf/files.h"
#include "elf/module.h"

struct debug_files;

/* Lives as long as the module. */
const struct debug_files *debug_files__find(struct module *module, const struct viewer *viewer);
/* NULL if they have not been looked for. */
const struct debug_files *debug_files__found(const struct module *module, uid_t user);
/* Gives a stripped module the symbols of its debug file, as the process would find that. */
void debug_files__borrow_symbols(struct module *module, int process_fd);
