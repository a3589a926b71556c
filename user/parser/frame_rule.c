/* Reduces DWARF's expressions to a register plus a constant, for one known instruction. */
#include "parser/frame_rule.h"

#include <dwarf.h>

#include "parser/arch.h"

#define MAX_OPERANDS 8
#define CONSTANT PLACE_UNCHANGED

struct operand {
    enum place_base base;
    u64 number;
};

/* A PLT's rule uses only the low bits of the pc, which the load bias does not change. */
static struct operand register_plus(u64 dwarf_register, u64 offset, u64 address)
{
    if (dwarf_register == arch.dwarf_pc)
        return (struct operand){CONSTANT, address + offset};
    if (dwarf_register == arch.dwarf_sp)
        return (struct operand){PLACE_AT_SP, offset};
    return (struct operand){dwarf_register == arch.dwarf_fp ? PLACE_AT_FP : PLACE_UNKNOWN, offset};
}

static bool is_push(const Dwarf_Op *op, u64 address, struct operand *pushed)
{
    if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
        *pushed = (struct operand){CONSTANT, op->atom - DW_OP_lit0};
    else if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
        *pushed = register_plus(op->atom - DW_OP_breg0, op->number, address);
    else if (op->atom == DW_OP_bregx)
        *pushed = register_plus(op->number, op->number2, address);
    else if (op->atom == DW_OP_call_frame_cfa)
        *pushed = (struct operand){PLACE_AT_CFA, 0};
    else
        return false;
    return true;
}

static bool combine(u8 atom, struct operand *left, struct operand right)
{
    if (right.base != CONSTANT || (left->base != CONSTANT && atom != DW_OP_plus))
        return false;
    if (atom == DW_OP_plus)
        left->number += right.number;
    else if (atom == DW_OP_and)
        left->number &= right.number;
    else if (atom == DW_OP_ge)
        left->number = (s64)left->number >= (s64)right.number;
    else if (atom == DW_OP_shl && right.number < 64)
        left->number <<= right.number;
    else
        return false;
    return true;
}

static struct place evaluate(const Dwarf_Op *ops, size_t count, u64 address)
{
    const struct place unknown = {PLACE_UNKNOWN, 0};
    struct operand stack[MAX_OPERANDS];
    size_t depth = 0;

    for (const Dwarf_Op *op = ops; op < ops + count; op++) {
        if (depth < MAX_OPERANDS && is_push(op, address, &stack[depth]))
            depth++;
        else if (depth >= 1 && op->atom == DW_OP_plus_uconst)
            stack[depth - 1].number += op->number;
        else if (depth >= 2 && combine(op->atom, &stack[depth - 2], stack[depth - 1]))
            depth--;
        else
            return unknown;
    }
    if (depth == 0)
        return unknown;

    struct operand top = stack[depth - 1];

    if (top.base == CONSTANT || (s64)top.number != (s32)top.number)
        return unknown;
    return (struct place){top.base, (s32)top.number};
}

static struct place saved_place(Dwarf_Frame *frame, int dwarf_register, u64 address,
                                bool *is_undefined)
{
    Dwarf_Op storage[3], *ops;
    size_t count;

    *is_undefined = false;
    if (dwarf_frame_register(frame, dwarf_register, storage, &ops, &count) != 0)
        return (struct place){PLACE_UNKNOWN, 0};
    if (!ops)
        return (struct place){PLACE_UNCHANGED, 0};
    *is_undefined = count == 0;
    return evaluate(ops, count, address);
}

bool frame_rule__from_dwarf(Dwarf_Frame *frame, u64 address, struct frame_rule *rule)
{
    int return_register = dwarf_frame_info(frame, NULL, NULL, &rule->is_signal);
    Dwarf_Op *ops;
    size_t count;
    bool fp_is_undefined;

    if (return_register < 0 || dwarf_frame_cfa(frame, &ops, &count) != 0 || count == 0)
        return false;
    rule->cfa_is_stored = ops[count - 1].atom == DW_OP_deref;
    rule->cfa = evaluate(ops, count - rule->cfa_is_stored, address);
    rule->fp = saved_place(frame, arch.dwarf_fp, address, &fp_is_undefined);
    rule->return_address = saved_place(frame, return_register, address, &rule->is_outermost);
    return rule->is_outermost ||
           ((rule->cfa.base == PLACE_AT_SP || rule->cfa.base == PLACE_AT_FP) &&
            rule->return_address.base != PLACE_UNKNOWN);
}
