#include "parser/loads.h"

#define MAX_FOLLOWED_INSTRUCTIONS 256

struct decoded {
    ZydisDecodedInstruction is;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

enum reach {
    UNREACHED,
    REACHED_INTACT,
    REACHED_CHANGED, /* on some path, the register has been written */
};

static bool decode(const ZydisDecoder *decoder, struct code function, u64 offset,
                   struct decoded *instruction)
{
    return offset < function.size && ZYAN_SUCCESS(ZydisDecoderDecodeFull(
                                         decoder, function.bytes + offset, function.size - offset,
                                         &instruction->is, instruction->operands));
}

static const ZydisDecodedOperandMem *memory_of(const struct decoded *instruction)
{
    for (unsigned i = 0; i < instruction->is.operand_count_visible; i++) {
        if (instruction->operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY)
            return &instruction->operands[i].mem;
    }
    return NULL;
}

/* ZYDIS_REGISTER_NONE unless the operand is a register that is used so. */
static ZydisRegister whole_register(const ZydisDecodedOperand *operand, unsigned actions)
{
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER && (operand->actions & actions)
               ? ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, operand->reg.value)
               : ZYDIS_REGISTER_NONE;
}

static bool changes(const struct decoded *instruction, ZydisRegister wanted)
{
    for (unsigned i = 0; i < instruction->is.operand_count; i++) {
        if (whole_register(&instruction->operands[i], ZYDIS_OPERAND_ACTION_MASK_WRITE) == wanted)
            return true;
    }
    return instruction->is.meta.category == ZYDIS_CATEGORY_CALL;
}

static void arrive(GByteArray *reaches, GArray *due, u64 offset, enum reach reach)
{
    if (offset >= reaches->len || reaches->data[offset] >= reach)
        return;
    reaches->data[offset] = reach;
    g_array_append_val(due, offset);
}

static bool is_intact_at(const ZydisDecoder *decoder, struct code function, u64 wanted,
                         ZydisRegister pointer)
{
    g_autoptr(GByteArray) reaches = g_byte_array_new_take(g_malloc0(function.size), function.size);
    g_autoptr(GArray) due = g_array_new(FALSE, FALSE, sizeof(u64));
    struct decoded instruction;

    arrive(reaches, due, 0, REACHED_INTACT);
    for (guint i = 0; i < due->len; i++) {
        u64 offset = g_array_index(due, u64, i);

        if (!decode(decoder, function, offset, &instruction))
            continue;

        enum reach reach = changes(&instruction, pointer) ? REACHED_CHANGED : reaches->data[offset];
        ZydisInstructionCategory category = instruction.is.meta.category;

        offset += instruction.is.length;
        if (category != ZYDIS_CATEGORY_CALL && instruction.is.raw.imm[0].is_relative)
            arrive(reaches, due, offset + instruction.is.raw.imm[0].value.s, reach);
        if (category != ZYDIS_CATEGORY_UNCOND_BR && category != ZYDIS_CATEGORY_RET)
            arrive(reaches, due, offset, reach);
    }
    return reaches->data[wanted] == REACHED_INTACT;
}

bool loads__is_at_argument(const ZydisDecoder *decoder, struct code function, u64 offset)
{
    struct decoded load;
    const ZydisDecodedOperandMem *memory =
        decode(decoder, function, offset, &load) ? memory_of(&load) : NULL;

    return memory && !memory->index && !memory->disp.value &&
           (memory->base == ZYDIS_REGISTER_RDI || memory->base == ZYDIS_REGISTER_RSI) &&
           is_intact_at(decoder, function, offset, memory->base);
}

static bool is_named(const struct decoded *instruction, const char *pattern)
{
    return g_regex_match_simple(pattern, ZydisMnemonicGetString(instruction->is.mnemonic), 0, 0);
}

/* A compiler for processors that are slow at unaligned vectors moves them in halves. */
static bool moves_every_lane(const struct decoded *instruction)
{
    return is_named(instruction, "^v?(mov([au]p|dq[au]|nt)|lddqu|(insert|extract)[fi]128)");
}

static bool computes_every_lane(const struct decoded *instruction)
{
    return is_named(instruction, "^v?((add|sub|mul|div|min|max|sqrt|fn?m(add|sub)[0-9]+)p[sd]$|"
                                 "p(add|sub|mull|min|max))");
}

/* A bit for each vector register that it uses so. */
static u32 vectors_of(const struct decoded *instruction, unsigned actions)
{
    u32 vectors = 0;

    for (unsigned i = 0; i < instruction->is.operand_count; i++) {
        ZydisRegister whole = whole_register(&instruction->operands[i], actions);

        if (ZydisRegisterGetClass(whole) == ZYDIS_REGCLASS_ZMM)
            vectors |= 1U << ZydisRegisterGetId(whole);
    }
    return vectors;
}

/* Other than to a slot of the frame, from which a vector may come back to be taken apart. */
static bool stores_result(const struct decoded *instruction)
{
    const ZydisDecodedOperand *to = &instruction->operands[0];

    return to->type == ZYDIS_OPERAND_TYPE_MEMORY &&
           (to->mem.index ||
            (to->mem.base != ZYDIS_REGISTER_RSP && to->mem.base != ZYDIS_REGISTER_RBP));
}

/* Follows the vector, and what is computed from it, to a store or the next branch. */
bool loads__uses_every_lane(const ZydisDecoder *decoder, struct code function, u64 offset)
{
    struct decoded next;
    bool is_computed = false;
    u32 holders = 0;

    for (int i = 0; i < MAX_FOLLOWED_INSTRUCTIONS && decode(decoder, function, offset, &next);
         i++, offset += next.is.length) {
        u32 written = vectors_of(&next, ZYDIS_OPERAND_ACTION_MASK_WRITE);

        if (next.is.meta.branch_type != ZYDIS_BRANCH_TYPE_NONE)
            return is_computed;
        if (i && !(vectors_of(&next, ZYDIS_OPERAND_ACTION_MASK_READ) & holders)) {
            holders &= ~written;
            continue;
        }
        if (next.is.avx.mask.mode > ZYDIS_MASK_MODE_DISABLED)
            return false;
        /* A sum that must keep its order adds the computed lanes one by one. */
        if (is_computed && is_named(&next, "^v?(add|sub)s[sd]$"))
            return true;
        if (computes_every_lane(&next))
            is_computed = true;
        else if (!moves_every_lane(&next))
            return false;
        if (stores_result(&next))
            return true;
        holders |= written;
    }
    return false;
}
