/* What the parser finds in a file. Addresses are the file's own virtual addresses. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "bpf/shared/exit_rule.h"
#include "bpf/shared/types.h"

#define MAX_NAME_BYTES_IN_FILE 4096
#define MAX_MARKERS 65536 /* in one file */
#define MAX_INLINE_DEPTH 64
#define MAX_TAIL_JUMPS 4096 /* a function with more is taken to have none */
/* A probe is placed within this distance of its function's entry. */
#define MAX_PROLOGUE_BYTES 128

#define MAX_EXIT_POINTS 256 /* a function with more is taken to have none */

struct probe_point {
    u64 file_offset;
    s16 frame_bytes;           /* by which the stack pointer has moved since the entry */
    s16 saved_fp_at;           /* from the stack pointer of the entry; 0 if still in its register */
    bool single_stepped;       /* no instruction that the kernel emulates could be used */
    bool entry_is_loop_target; /* the probe fires again each time the function jumps to its start */
};

/* An instruction from which a call ends without doing anything more, if the condition holds. */
struct exit_point {
    u64 address, file_offset;
    s16 frame_bytes; /* from the stack or frame pointer up to the stack pointer of the entry */
    s16 result;
    u8 result_kind, condition;
    bool from_fp;
    bool single_stepped;
    bool leaves; /* by a tail call to unknown code, so only the caller can show its end */
};

struct call_target {
    u64 address;
    bool through_slot; /* address is a GOT slot that holds the callee's run-time address */
};

struct tail_jump {
    u64 end; /* of the instruction, so that it can stand for a return address */
    struct call_target target;
};

struct marker {
    u64 address;
    u64 file_offset;
    u32 operation;
};

#define MAX_QUOTED_NAMES 4096

struct quoted_name {
    char text[64];
};

struct span {
    u64 start, end;
};

/* Whether a call passes an argument, in rising order of confidence. */
enum argument_state {
    ARGUMENT_STALE,     /* on some path the register holds what an earlier call left there */
    ARGUMENT_INHERITED, /* it holds what the function itself was called with */
    ARGUMENT_SHARED,    /* it was set, but other instructions use the value too */
    ARGUMENT_PASSED,    /* it was set for the call alone */
};

/* Whether a watchpoint on this processor lets the instruction finish, as its users assume. */
extern const bool access__watchpoints_trap_after;

struct access {
    u32 bytes; /* 0 if the instruction could not be decoded; then nothing below is set */
    bool loads, stores;
    bool copies;     /* from where the second argument register points to where the first does */
    bool unfinished; /* it repeats, and the thread is still at it */
    bool masked;     /* the processor may report bytes that it left alone */
    bool scans;      /* a wide load in a function that searches, and may read past the end */
    bool is_at_argument, uses_every_lane; /* of a load, as parser/loads.h has them */
};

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

/* A step of a stack walk. Unlike struct unwind_rule, it covers realigned and signal frames. */
struct frame_rule {
    struct span span; /* the instructions for which it holds */
    struct place cfa, fp, return_address;
    bool is_known;
    bool cfa_is_stored; /* the CFA is the word at that place, not the place */
    bool is_outermost;
    bool is_signal; /* the return address is that of an interrupted instruction */
};

/* For a binary search among spans that do not overlap. */
static inline int span__compare(const void *left, const void *right)
{
    const struct span *a = left, *b = right;

    return a->end <= b->start ? -1 : a->start >= b->end;
}
