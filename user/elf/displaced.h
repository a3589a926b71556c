/* The files that a process had at addresses which other files have taken since. */
#pragma once

#include "elf/mapping.h"

/* Each function takes an array of struct mapping, which owns references to their modules. */

/* Keeps a mapping that has lost its place, if it is not kept already. */
void displaced__add(GArray *displaced, const struct mapping *mapping);
/* The tag for a new mapping: the one it had before, or one that no file had at its addresses. */
u32 displaced__choose_tag(const GArray *displaced, const struct mapping *mapping);
const struct mapping *displaced__find(const GArray *displaced, u64 address, u32 tag);
