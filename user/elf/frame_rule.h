/* A step of a stack walk. Unlike struct unwind_rule, it covers realigned and signal frames. */
#pragma once

#include <elfutils/libdw.h>

#include "elf/module.h"

enum place_base {
    PLACE_UNKNOWN,
    PLACE_UNCHANGED, /* still in its register */
    PLACE_AT_SP,
    PLACE_AT_FP,
    PLACE_AT_CFA,
};

struct place {
    enum place_base base;
    s32 offset;
};

struct frame_rule {
    struct place cfa, fp, return_address;
    bool cfa_is_stored; /* the CFA is the word at that place, not the place */
    bool is_outermost;
    bool is_signal; /* the return address is that of an interrupted instruction */
};

/* Translates libdw's row for the address. */
bool frame_rule__from_dwarf(Dwarf_Frame *frame, u64 address, struct frame_rule *rule);

/* NULL if unknown. Valid until the next call. */
const struct frame_rule *module__frame_rule(struct module *module, u64 address);
