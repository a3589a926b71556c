/* Notices functions whose start a process has overwritten, as UCX does with mmap. */
#pragma once

#include "elf/space.h"

/* Breakpoints do not count. False if the function is NULL, or cannot be read. */
bool hooks__is_on(struct space *space, struct module *module, const struct symbol *function);
