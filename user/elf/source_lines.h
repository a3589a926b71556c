/* From an address to functions, files and lines, by the debug files that a user may read. */
#pragma once

#include "elf/files.h"
#include "elf/module.h"

/* Appends the struct frame of the instruction at address, after those inlined there. */
void module__describe(struct module *module, const struct viewer *viewer, u64 address,
                      GArray *frames);
/* Why some of the lines that were asked for are missing; or NULL. */
const char *module__line_trouble(const struct module *module, const struct viewer *viewer);
