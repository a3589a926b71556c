/* From libdw's call frame information to a struct frame_rule. */
#pragma once

#include <elfutils/libdw.h>

#include "parser/facts.h"

/* Translates libdw's row for the address, but for its span. */
bool frame_rule__from_dwarf(Dwarf_Frame *frame, u64 address, struct frame_rule *rule);
