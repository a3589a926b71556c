#include "parser/arch.h"

#include <Zydis/Zydis.h>
#include <elf.h>

#include "parser/value_state.h"

#define CANARY_AT 0x28 /* in the thread's segment */

const struct arch arch = {
    .elf_machine = EM_X86_64,
    .got_relocation = R_X86_64_GLOB_DAT,
    .dwarf_sp = 7,
    .dwarf_fp = 6,
    .dwarf_pc = 16,
    .entry_rule = {.base = UNWIND_FROM_SP, .cfa_offset = 8, .return_offset = -8},
    .code_address_mask = ~0ULL,
    .nop = {0x90},
    .nop_bytes = 1,
};

/* operands may be NULL, which is faster. */
static bool decode(struct code code, ZydisDecodedInstruction *decoded,
                   ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT])
{
    ZydisDecoder decoder;

    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    if (!operands)
        return ZYAN_SUCCESS(
            ZydisDecoderDecodeInstruction(&decoder, NULL, code.bytes, code.size, decoded));
    return ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code.bytes, code.size, decoded, operands));
}

static enum flow flow_of(const ZydisDecodedInstruction *decoded)
{
    switch (decoded->meta.category) {
    case ZYDIS_CATEGORY_UNCOND_BR:
        return FLOW_JUMP;
    case ZYDIS_CATEGORY_COND_BR:
        return FLOW_BRANCH;
    case ZYDIS_CATEGORY_CALL:
        return FLOW_CALL;
    case ZYDIS_CATEGORY_RET:
        return FLOW_RETURN;
    default:
        return FLOW_NEXT;
    }
}

/*
 * The forms in the kernel's arch/x86/kernel/uprobes.c; only recent kernels add the long nops. A
 * call is left out, as its emulation puts nothing on a shadow stack.
 */
static bool is_emulated(const ZydisDecodedInstruction *decoded, u8 first_byte)
{
    u8 opcode = decoded->opcode;

    if (decoded->encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY)
        return false;
    if (decoded->mnemonic == ZYDIS_MNEMONIC_PUSH)
        return (opcode & 0xf8) == 0x50 && decoded->length == (first_byte == 0x41 ? 2 : 1);
    if (decoded->raw.prefix_count > 0)
        return false;
    if (decoded->opcode_map == ZYDIS_OPCODE_MAP_0F)
        return (opcode & 0xf0) == 0x80;
    return decoded->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT &&
           ((opcode & 0xf0) == 0x70 || opcode == 0xeb || opcode == 0xe9 || opcode == 0x90);
}

static u8 condition_of(const ZydisDecodedInstruction *decoded)
{
    u8 first = decoded->opcode_map == ZYDIS_OPCODE_MAP_0F ? 0x80 : 0x70;

    return flow_of(decoded) == FLOW_BRANCH && (decoded->opcode & 0xf0) == first
               ? decoded->opcode & 0xf
               : CONDITION_ALWAYS;
}

/* Those of the kernel's is_prefix_bad(). */
static bool has_refused_prefix(const ZydisDecodedInstruction *decoded)
{
    static const u8 refused[] = {0x26, 0x2e, 0x36, 0x3e, 0xf0};

    for (unsigned i = 0; i < decoded->raw.prefix_count; i++)
        if (memchr(refused, decoded->raw.prefixes[i].value, sizeof(refused)))
            return true;
    return false;
}

bool arch__decode(struct code code, struct instruction *instruction)
{
    ZydisDecodedInstruction decoded;

    if (!decode(code, &decoded, NULL))
        return false;

    u64 next = code.address + decoded.length;

    *instruction = (struct instruction){
        .length = decoded.length,
        .flow = flow_of(&decoded),
        .condition = condition_of(&decoded),
        .refuses_probes = has_refused_prefix(&decoded),
        .reads_canary = (decoded.attributes & ZYDIS_ATTRIB_HAS_SEGMENT_FS) &&
                        decoded.raw.disp.value == CANARY_AT,
        .is_emulated = is_emulated(&decoded, code.bytes[0]),
        .is_padding = decoded.mnemonic == ZYDIS_MNEMONIC_NOP,
        .is_landing_pad = decoded.mnemonic == ZYDIS_MNEMONIC_ENDBR64,
    };
    if (decoded.raw.imm[0].is_relative)
        instruction->target = next + decoded.raw.imm[0].value.s;
    else if (instruction->flow != FLOW_NEXT && (decoded.attributes & ZYDIS_ATTRIB_IS_RELATIVE))
        instruction->slot = next + decoded.raw.disp.value;
    else if (decoded.mnemonic == ZYDIS_MNEMONIC_LEA &&
             (decoded.attributes & ZYDIS_ATTRIB_IS_RELATIVE))
        instruction->data = next + decoded.raw.disp.value;
    else if (instruction->flow == FLOW_JUMP)
        instruction->data = decoded.raw.disp.value;
    return true;
}

static bool only_computes(const ZydisDecodedInstruction *decoded)
{
    switch (decoded->meta.category) {
    case ZYDIS_CATEGORY_BINARY:
    case ZYDIS_CATEGORY_BITBYTE:
    case ZYDIS_CATEGORY_CMOV:
    case ZYDIS_CATEGORY_CONVERT:
    case ZYDIS_CATEGORY_DATAXFER:
    case ZYDIS_CATEGORY_LOGICAL:
    case ZYDIS_CATEGORY_LOGICAL_FP:
    case ZYDIS_CATEGORY_NOP:
    case ZYDIS_CATEGORY_SETCC:
    case ZYDIS_CATEGORY_SHIFT:
    case ZYDIS_CATEGORY_WIDENOP:
        return true;
    default:
        return decoded->mnemonic == ZYDIS_MNEMONIC_LEA ||
               decoded->mnemonic == ZYDIS_MNEMONIC_ENDBR64;
    }
}

static bool is_as_on_entry(struct value value, int index)
{
    return value.kind == VALUE_ENTRY && value.number == index && !value.narrow;
}

static bool describe_frame(const struct value_state *state, struct probe_point *point)
{
    struct value sp = state->registers[convention.sp];

    for (int i = 0; i < FLOW_REGISTER_ARGUMENTS; i++)
        if (!is_as_on_entry(state->registers[convention.arguments[i]], convention.arguments[i]))
            return false;
    if (state->has_side_effects || sp.kind != VALUE_STACK || sp.number > 0 ||
        sp.number < -INT16_MAX)
        return false;
    *point = (struct probe_point){.frame_bytes = (s16)-sp.number};
    if (is_as_on_entry(state->registers[convention.fp], convention.fp))
        return true;
    for (const struct slot *slot = state->slots; slot < state->slots + FLOW_SLOTS; slot++)
        if (is_as_on_entry(slot->value, convention.fp) && slot->offset >= sp.number)
            point->saved_fp_at = (s16)slot->offset;
    return point->saved_fp_at != 0;
}

/*
 * A debugger that is told to break at a function takes its first instruction, or the one after the
 * frame pointer is set. A probe on the same byte would hide the breakpoint, so those come last.
 */
u64 arch__find_entry_probe(struct code code, struct probe_point *point)
{
    struct value_state state = {0};
    struct instruction instruction;
    struct probe_point here;
    bool is_debuggers = true;
    u64 found = 0;

    for (int i = 0; i < FLOW_REGISTERS; i++)
        state.registers[i] = (struct value){.number = i, .kind = VALUE_ENTRY};
    state.registers[convention.sp] = (struct value){.kind = VALUE_STACK};
    for (; arch__decode(code, &instruction) && describe_frame(&state, &here);
         code = code__after(code, instruction.length)) {
        bool had_fp = state.registers[convention.fp].kind == VALUE_STACK;

        if (instruction.is_emulated && (!found || !is_debuggers)) {
            found = code.address;
            *point = here;
        }
        if ((instruction.is_emulated && !is_debuggers) || instruction.flow != FLOW_NEXT ||
            !arch__apply(code, &state))
            break;
        is_debuggers = !had_fp && state.registers[convention.fp].kind == VALUE_STACK;
    }
    return found;
}

static bool is_part_of(ZydisRegister part, ZydisRegister whole)
{
    return ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, part) == whole;
}

enum register_use arch__argument_use(struct code code, unsigned index)
{
    static const ZydisRegister registers[] = {ZYDIS_REGISTER_RDI, ZYDIS_REGISTER_RSI,
                                              ZYDIS_REGISTER_RDX};
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    ZydisRegister wanted = registers[index];
    enum register_use use = REGISTER_UNUSED;

    if (!decode(code, &decoded, operands))
        return REGISTER_CLOBBERED;
    for (const ZydisDecodedOperand *it = operands; it < operands + decoded.operand_count; it++) {
        if (it->type == ZYDIS_OPERAND_TYPE_MEMORY &&
            (is_part_of(it->mem.base, wanted) || is_part_of(it->mem.index, wanted)))
            use = REGISTER_READ;
        if (it->type != ZYDIS_OPERAND_TYPE_REGISTER || !is_part_of(it->reg.value, wanted))
            continue;
        if (it->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
            return only_computes(&decoded) && it->visibility != ZYDIS_OPERAND_VISIBILITY_HIDDEN
                       ? REGISTER_WRITTEN
                       : REGISTER_CLOBBERED;
        use =
            operands->type == ZYDIS_OPERAND_TYPE_MEMORY && operands->mem.base == ZYDIS_REGISTER_RBP
                ? REGISTER_SPILLED
                : REGISTER_READ;
    }
    return use;
}

u64 arch__stub_slot(struct code code)
{
    struct instruction instruction;

    if (arch__decode(code, &instruction) && instruction.is_landing_pad)
        code = code__after(code, instruction.length);
    /* The mold linker's stubs first load their index: mov $index, %r11d. */
    if (code.size > 6 && code.bytes[0] == 0x41 && code.bytes[1] == 0xbb)
        code = code__after(code, 6);
    return arch__decode(code, &instruction) && instruction.flow == FLOW_JUMP ? instruction.slot : 0;
}
