/* One step of a stack walk without frame pointers, as .eh_frame describes it. */
#pragma once

#include "bpf/shared/types.h"

enum unwind_base {
    UNWIND_END, /* the outermost frame */
    UNWIND_FROM_SP,
    UNWIND_FROM_FP,
};

/* The frame address (CFA) is base + cfa_offset, and is the caller's stack pointer. */
struct unwind_rule {
    s32 cfa_offset;
    s32 fp_offset;     /* from the CFA to the caller's saved frame pointer; 0 if unchanged */
    s32 return_offset; /* from the CFA to the return address; 0 if still in the link register */
    u32 base;
};
