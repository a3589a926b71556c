/* Follows copies of values. Whatever else an instruction writes becomes unknown. */
#include <Zydis/Zydis.h>

#include "parser/arch.h"
#include "parser/value_state.h"

enum {
    RCX = 1,
    RDX = 2,
    RBX = 3,
    RSP = 4,
    RBP = 5,
    RSI = 6,
    RDI = 7,
    R8 = 8,
    R9 = 9,
    R12 = 12
};

const struct convention convention = {
    .arguments = {RDI, RSI, RDX, RCX, R8, R9},
    .sp = RSP,
    .fp = RBP,
    .preserved = 1 << RBX | 1 << RBP | 0xf << R12,
};

struct step {
    struct value_state *state;
    u64 next; /* the address after the instruction */
};

static const struct value unknown;

/* NULL unless it is a general register. */
static struct value *register_of(const struct step *step, ZydisRegister name)
{
    unsigned index =
        ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name) - ZYDIS_REGISTER_RAX;

    g_assert(step->state);
    return index < FLOW_REGISTERS ? &step->state->registers[index] : NULL;
}

static struct value plus(struct value address, s64 offset)
{
    address.number += offset;
    return address.kind == VALUE_STACK && !address.narrow ? address : unknown;
}

static struct value address_of(const struct step *step, const ZydisDecodedOperand *operand)
{
    const struct value *base = register_of(step, operand->mem.base);

    if (operand->mem.base == ZYDIS_REGISTER_RIP)
        return (struct value){(s64)step->next + operand->mem.disp.value, VALUE_STATIC, false};
    return base && !operand->mem.index ? plus(*base, operand->mem.disp.value) : unknown;
}

/* A compiler's copies of its parameters and of saved registers are out of any pointer's reach. */
static void store(struct value_state *state, struct value address, s64 bytes, struct value value)
{
    struct slot *free_slot = NULL;

    for (struct slot *slot = state->slots; slot < state->slots + FLOW_SLOTS; slot++) {
        if (address.kind == VALUE_STACK ? slot->offset < address.number + bytes &&
                                              address.number < slot->offset + slot->bytes
                                        : !address.kind && slot->value.kind != VALUE_ENTRY)
            slot->value = unknown;
        if (!slot->value.kind)
            free_slot = slot;
    }
    if (free_slot && address.kind == VALUE_STACK)
        *free_slot = (struct slot){value, address.number, bytes};
}

static void assign(const struct step *step, const ZydisDecodedOperand *to, struct value value)
{
    if (to->size == 32 && value.kind == VALUE_CONSTANT)
        value.number = (u32)value.number;
    value.narrow |=
        to->size == 32 && (value.kind != VALUE_CONSTANT || to->type == ZYDIS_OPERAND_TYPE_MEMORY);
    if (to->size != 32 && to->size != 64)
        value = unknown;
    if (to->type == ZYDIS_OPERAND_TYPE_MEMORY) {
        struct value address = address_of(step, to);

        step->state->has_stored = true;
        step->state->has_side_effects |=
            address.kind != VALUE_STACK || address.number + to->size / 8 > 0;
        store(step->state, address, to->size / 8, value);
    } else if (to->type == ZYDIS_OPERAND_TYPE_REGISTER && register_of(step, to->reg.value)) {
        *register_of(step, to->reg.value) = value;
    }
}

/* An unknown value gets a number, in its old place too, so that the copy is known to equal it. */
static struct value load(const struct step *step, const ZydisDecodedOperand *from)
{
    struct value fresh = {(s64)step->next, VALUE_OPAQUE, from->size == 32};
    struct value *held =
        from->type == ZYDIS_OPERAND_TYPE_REGISTER ? register_of(step, from->reg.value) : NULL;
    struct value address =
        from->type == ZYDIS_OPERAND_TYPE_MEMORY ? address_of(step, from) : unknown;

    if (from->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
        return (struct value){from->imm.value.s, VALUE_CONSTANT, false};
    if (from->size != 32 && from->size != 64)
        return unknown;
    if (held)
        return *held = held->kind ? *held : fresh;
    if (address.kind != VALUE_STACK)
        return fresh;
    for (const struct slot *slot = step->state->slots; slot < step->state->slots + FLOW_SLOTS;
         slot++)
        if (slot->value.kind && slot->offset == address.number)
            return slot->value;
    store(step->state, address, from->size / 8, fresh);
    return fresh;
}

static void apply_call(struct value_state *state)
{
    store(state, unknown, 0, unknown);
    for (int i = 0; i < FLOW_REGISTERS; i++) {
        if (i == RSP || convention.preserved >> i & 1)
            continue;
        if (state->registers[i].kind == VALUE_STACK)
            store(state, state->registers[i], 1, unknown);
        state->registers[i] = unknown;
    }
}

/* Returns false for an instruction that is no copy. */
static bool apply_copy(const struct step *step, ZydisMnemonic mnemonic,
                       const ZydisDecodedOperand *operands)
{
    struct value *registers = step->state->registers, value;
    bool to_register = operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER;

    if (mnemonic == ZYDIS_MNEMONIC_PUSH) {
        value = load(step, operands);
        registers[RSP] = plus(registers[RSP], -8);
        store(step->state, registers[RSP], 8, value);
    } else if (mnemonic == ZYDIS_MNEMONIC_POP) {
        registers[RSP] = plus(registers[RSP], 8);
        assign(step, operands, unknown);
    } else if (mnemonic == ZYDIS_MNEMONIC_MOV || mnemonic == ZYDIS_MNEMONIC_MOVSXD) {
        value = load(step, &operands[1]);
        value.narrow |= mnemonic == ZYDIS_MNEMONIC_MOVSXD;
        assign(step, operands, value);
    } else if (mnemonic == ZYDIS_MNEMONIC_LEA) {
        assign(step, operands, address_of(step, &operands[1]));
    } else if (mnemonic == ZYDIS_MNEMONIC_XOR && to_register &&
               operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER &&
               operands[0].reg.value == operands[1].reg.value) {
        assign(step, operands, (struct value){.kind = VALUE_CONSTANT});
    } else if ((mnemonic == ZYDIS_MNEMONIC_ADD || mnemonic == ZYDIS_MNEMONIC_SUB) && to_register &&
               operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
        assign(step, operands,
               plus(load(step, operands),
                    operands[1].imm.value.s * (mnemonic == ZYDIS_MNEMONIC_ADD ? 1 : -1)));
    } else {
        return false;
    }
    return true;
}

bool arch__apply(struct code code, struct value_state *state)
{
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT] = {0};
    ZydisDecodedInstruction decoded;
    ZydisDecoder decoder;

    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, code.bytes, code.size, &decoded, operands)))
        return false;

    struct step step = {state, code.address + decoded.length};

    state->has_side_effects |= decoded.mnemonic == ZYDIS_MNEMONIC_CALL ||
                               decoded.meta.category == ZYDIS_CATEGORY_SYSCALL ||
                               decoded.meta.category == ZYDIS_CATEGORY_INTERRUPT;
    if (decoded.mnemonic == ZYDIS_MNEMONIC_CALL) {
        apply_call(state);
    } else if (!apply_copy(&step, decoded.mnemonic, operands)) {
        if (decoded.meta.category == ZYDIS_CATEGORY_STRINGOP)
            store(state, unknown, 0, unknown);
        for (unsigned i = 0; i < decoded.operand_count; i++)
            if (operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
                assign(&step, &operands[i], unknown);
    }
    return true;
}
