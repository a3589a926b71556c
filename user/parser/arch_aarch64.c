#include "parser/arch.h"

#include <elf.h>
#include <string.h>

#include "parser/facts.h"

#define WORD_BYTES 4
#define NOP 0xd503201f

const struct arch arch = {
    .elf_machine = EM_AARCH64,
    .got_relocation = R_AARCH64_GLOB_DAT,
    .dwarf_sp = 31,
    .dwarf_fp = 29,
    .dwarf_pc = 32,
    .entry_rule = {.base = UNWIND_FROM_SP},
    .code_address_mask = (1ULL << 48) - 1,
    .nop = {0x1f, 0x20, 0x03, 0xd5},
    .nop_bytes = WORD_BYTES,
};

/* Past the end it gives 0, which is permanently undefined. */
static u32 word_at(struct code code, size_t index)
{
    u32 word = 0;

    if (code.size >= (index + 1) * WORD_BYTES)
        memcpy(&word, code.bytes + index * WORD_BYTES, WORD_BYTES);
    return word;
}

static s64 signed_field(u32 word, unsigned lowest_bit, unsigned bits)
{
    s64 value = (word >> lowest_bit) & ((1U << bits) - 1), sign = 1LL << (bits - 1);

    return (value ^ sign) - sign;
}

static bool is_bti(u32 word)
{
    return (word & 0xffffff3f) == 0xd503241f;
}

static bool is_adr_or_adrp(u32 word)
{
    return (word & 0x1f000000) == 0x10000000;
}

static void decode_flow(u32 word, u64 address, struct instruction *instruction)
{
    if ((word & 0x7c000000) == 0x14000000) { /* b, bl */
        instruction->flow = word >> 31 ? FLOW_CALL : FLOW_JUMP;
        instruction->target = address + signed_field(word, 0, 26) * WORD_BYTES;
    } else if ((word & 0xff000000) == 0x54000000 || /* b.cond, bc.cond */
               (word & 0x7e000000) == 0x34000000) { /* cbz, cbnz */
        instruction->flow = FLOW_BRANCH;
        instruction->target = address + signed_field(word, 5, 19) * WORD_BYTES;
    } else if ((word & 0x7e000000) == 0x36000000) { /* tbz, tbnz */
        instruction->flow = FLOW_BRANCH;
        instruction->target = address + signed_field(word, 5, 14) * WORD_BYTES;
    } else if ((word & 0xfe000000) == 0xd6000000) { /* br, blr, ret, and their signed forms */
        unsigned kind = (word >> 21) & 3;

        instruction->flow = kind == 0 ? FLOW_JUMP : kind == 1 ? FLOW_CALL : FLOW_RETURN;
    }
}

/* The forms in the kernel's arch/arm64/kernel/probes/decode-insn.c; only recent kernels add nop. */
static bool is_emulated(u32 word, const struct instruction *instruction)
{
    if (instruction->target)
        return (word & 0xff000010) != 0x54000010; /* bc.cond */
    return is_adr_or_adrp(word) || (word & 0xff9ffc1f) == 0xd61f0000;
}

bool arch__decode(struct code code, struct instruction *instruction)
{
    u32 word = word_at(code, 0);

    *instruction = (struct instruction){
        .length = WORD_BYTES, .condition = CONDITION_ALWAYS, .is_landing_pad = is_bti(word)};
    decode_flow(word, code.address, instruction);
    instruction->is_emulated = is_emulated(word, instruction);
    /* Such as the signed forms of br and ret. */
    instruction->refuses_probes = instruction->flow != FLOW_NEXT && !instruction->is_emulated;
    return code.size >= WORD_BYTES;
}

/*
 * Whether the instruction leaves alone memory, the stack and frame pointers, the return address and
 * the argument registers. Not paciasp: it signs the link register.
 */
static bool is_harmless(struct code code)
{
    u32 word = word_at(code, 0);
    unsigned destination = word & 31;
    bool adds = (word & 0x1f800000) == 0x11000000 || (word & 0x1f200000) == 0x0b000000;
    bool sets_flags = word & 1U << 29;
    bool computes = adds || is_adr_or_adrp(word) ||
                    (word & 0x1f000000) == 0x0a000000 || /* logic on registers, mov */
                    (word & 0x1f800000) == 0x12800000 || /* movz, movn, movk */
                    (word & 0x3fc00000) == 0x39400000;   /* ldr with an unsigned offset */

    if (word == NOP || is_bti(word) || (adds && sets_flags && destination == 31)) /* cmp, cmn */
        return true;
    /* x0 to x8 carry arguments; x29 to x31 are the frame pointer, link register and sp. */
    return computes && destination > 8 && destination < 29;
}

/* A debugger puts its breakpoint after the prologue, and this lies before it. */
u64 arch__find_entry_probe(struct code code, struct probe_point *point)
{
    struct instruction instruction;

    *point = (struct probe_point){0};
    for (; arch__decode(code, &instruction); code = code__after(code, instruction.length)) {
        if (instruction.is_emulated)
            return code.address;
        if (!is_harmless(code))
            break;
    }
    return 0;
}

/* Any field that may name the register counts as a read, which only makes the caller careful. */
enum register_use arch__argument_use(struct code code, unsigned index)
{
    u32 word = word_at(code, 0);
    bool moves_data = (word & 0x0e000000) == 0x08000000; /* of the general registers */
    bool loads =
        moves_data && ((word & 0x30000000) == 0x30000000 ? word >> 22 & 3 : word >> 22 & 1);
    bool computes = (word & 0x1c000000) == 0x10000000 || (word & 0x0e000000) == 0x0a000000;
    bool is_pair = moves_data && (word & 0x30000000) == 0x20000000;
    bool named = (word & 31) == index || (is_pair && (word >> 10 & 31) == index);

    if (named && (loads || computes))
        return REGISTER_WRITTEN;
    if (named && moves_data && (word >> 5 & 31) >= 29)
        return REGISTER_SPILLED;
    return named || (word >> 5 & 31) == index || (word >> 16 & 31) == index ? REGISTER_READ
                                                                            : REGISTER_UNUSED;
}

/* adrp x16, page; ldr x17, [x16, offset]; add x16, x16, offset; br x17 */
u64 arch__stub_slot(struct code code)
{
    if (is_bti(word_at(code, 0)))
        code = code__after(code, WORD_BYTES);

    u32 adrp = word_at(code, 0), ldr = word_at(code, 1);

    if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211)
        return 0;

    s64 pages = signed_field(adrp, 5, 19) * 4 + ((adrp >> 29) & 3);

    return (code.address & ~0xfffULL) + pages * 4096 + ((ldr >> 10) & 0xfff) * sizeof(u64);
}
