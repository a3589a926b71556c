/* A table of MAX_CODE_RANGES ranges in struct process, which probes read while it changes. */
#pragma once

#include "bpf/shared/maps.h"
#include "elf/space.h"

/* Appends to an array of struct code_range. */
void range_table__want(GArray *wanted, const struct mapping *mapping, u64 role_or_tag);
/* Makes the table hold the wanted ranges, and leaves in the array those that find no room. */
void range_table__update(struct code_range *table, u32 *count, GArray *wanted);
