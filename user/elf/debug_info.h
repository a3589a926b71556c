/* A module's DWARF, opened when first needed. */
#pragma once

#include <elfutils/libdw.h>

#include "elf/module.h"

/* A new handle that reads the file and never maps it; or NULL. */
Elf *module__open_elf(const struct module *module);

/* Each lives as long as the module, and is NULL if there is none. */
Dwarf *module__dwarf(struct module *module);
Dwarf_CFI *module__debug_frame(struct module *module);
