/* All that differs between processors. */
#pragma once

#include <stddef.h>

#include "bpf/shared/exit_rule.h"
#include "bpf/shared/unwind_rule.h"

#define MAX_INSTRUCTION_BYTES 15

struct arch {
    u16 elf_machine;
    u32 got_relocation;
    unsigned dwarf_sp, dwarf_fp, dwarf_pc; /* register numbers */
    struct unwind_rule entry_rule;         /* holds at every function's first instruction */
    u64 code_address_mask;                 /* removes a return address's signature */
    u8 nop[4];
    unsigned nop_bytes;
};

extern const struct arch arch;

/* Code read from an image, and the address of its first byte. */
struct code {
    const u8 *bytes;
    size_t size;
    u64 address;
};

enum flow {
    FLOW_NEXT,
    FLOW_JUMP,
    FLOW_BRANCH, /* conditional */
    FLOW_CALL,
    FLOW_RETURN,
};

struct instruction {
    unsigned length;
    enum flow flow;
    u64 target;   /* of a direct jump, branch or call; else 0 */
    u64 slot;     /* the fixed address that an indirect one takes its target from; else 0 */
    u64 data;     /* a fixed address that it computes or indexes, as of a table; else 0 */
    u8 condition; /* of a branch on x86-64's flags; else CONDITION_ALWAYS */
    bool refuses_probes;
    bool reads_canary; /* of the stack protector */
    bool is_emulated;  /* a uprobe here needs no single step, on any kernel */
    bool is_landing_pad;
    bool is_padding; /* a no-operation; x86-64 only */
};

/* Decodes the first instruction. */
bool arch__decode(struct code code, struct instruction *instruction);

struct probe_point;

/*
 * Goes through a prologue for as long as the arguments stay as they were, and returns the address
 * of an emulated instruction there, or 0. point gets the state of the frame.
 */
u64 arch__find_entry_probe(struct code prologue, struct probe_point *point);

enum register_use {
    REGISTER_UNUSED,
    REGISTER_READ,
    REGISTER_SPILLED, /* stored in the frame, by way of the frame pointer */
    REGISTER_WRITTEN,
    REGISTER_CLOBBERED, /* written as a side effect */
};

/* What the first instruction does with the register of a call's argument; index is 0, 1 or 2. */
enum register_use arch__argument_use(struct code code, unsigned index);

/* If the code is a PLT stub, the GOT slot that it jumps through; else 0. */
u64 arch__stub_slot(struct code code);

static inline struct code code__after(struct code code, size_t bytes)
{
    return (struct code){code.bytes + bytes, code.size - bytes, code.address + bytes};
}
