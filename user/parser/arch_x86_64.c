#include "parser/arch.h"

#include <Zydis/Zydis.h>
#include <elf.h>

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

/* The forms in the kernel's arch/x86/kernel/uprobes.c; only recent kernels add the long nops. */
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
           ((opcode & 0xf0) == 0x70 || opcode == 0xeb || opcode == 0xe9 || opcode == 0xe8 ||
            opcode == 0x90);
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
        .is_emulated = is_emulated(&decoded, code.bytes[0]),
        .is_padding = decoded.mnemonic == ZYDIS_MNEMONIC_NOP,
        .is_landing_pad = decoded.mnemonic == ZYDIS_MNEMONIC_ENDBR64,
    };
    if (decoded.raw.imm[0].is_relative)
        instruction->target = next + decoded.raw.imm[0].value.s;
    else if (instruction->flow != FLOW_NEXT && (decoded.attributes & ZYDIS_ATTRIB_IS_RELATIVE))
        instruction->slot = next + decoded.raw.disp.value;
    return true;
}

static bool may_be_written(const ZydisDecodedOperand *operand)
{
    if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER)
        return false;
    switch (ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, operand->reg.value)) {
    case ZYDIS_REGISTER_RDI:
    case ZYDIS_REGISTER_RSI:
    case ZYDIS_REGISTER_RDX:
    case ZYDIS_REGISTER_RCX:
    case ZYDIS_REGISTER_R8:
    case ZYDIS_REGISTER_R9:
    case ZYDIS_REGISTER_RSP:
    case ZYDIS_REGISTER_RBP:
        return false;
    default:
        return true;
    }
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

bool arch__is_harmless(struct code code)
{
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];

    if (!decode(code, &decoded, operands) || !only_computes(&decoded))
        return false;
    for (unsigned i = 0; i < decoded.operand_count; i++)
        if ((operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) &&
            !may_be_written(&operands[i]))
            return false;
    return true;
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
