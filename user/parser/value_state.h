/* Where a function keeps its values at one of its instructions. */
#pragma once

#include <glib.h>

#include "parser/facts.h"

#define FLOW_REGISTERS 16
#define FLOW_SLOTS 48
#define FLOW_REGISTER_ARGUMENTS 6

enum value_kind {
    VALUE_UNKNOWN,
    VALUE_CONSTANT,
    VALUE_STATIC, /* an address in the file */
    VALUE_STACK,  /* an address, counted from the stack pointer at the function's entry */
    VALUE_ENTRY,  /* what a register held at that entry */
    VALUE_OPAQUE, /* equal to others with this number */
};

struct value {
    s64 number;
    u8 kind;
    bool narrow; /* only the low 32 bits are that */
};

struct slot {
    struct value value;
    s64 offset; /* as for VALUE_STACK */
    s64 bytes;
};

struct value_state {
    struct value registers[FLOW_REGISTERS];
    struct slot slots[FLOW_SLOTS];
    bool has_stored;       /* in the frame */
    bool has_side_effects; /* on anything but registers and the frame */
};

struct convention {
    u8 arguments[FLOW_REGISTER_ARGUMENTS];
    u8 sp, fp;
    u16 preserved; /* a bit for each register that a call leaves as it was */
};

extern const struct convention convention;

static inline bool value__same(struct value a, struct value b)
{
    return a.kind && a.kind == b.kind && a.number == b.number;
}

struct code;
/* Applies the first instruction. Returns false if it cannot. */
bool arch__apply(struct code code, struct value_state *state);
