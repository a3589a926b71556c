#include "agent/guard/touches.h"

#include <string.h>

#define DIRECTION_FLAG 0x400
#define MOST_REPEATS (1ULL << 47)

struct visitor {
    void (*visit)(const struct touch *touch, void *data);
    void *data;
};

static u64 narrowed(const struct copied_instruction *instruction, u64 value)
{
    return instruction->flags & OPERAND_IS_NARROW ? (u32)value : value;
}

static u64 address_of(const struct copied_instruction *instruction, struct context *context,
                      u64 index)
{
    u64 address = instruction->displacement + index * instruction->scale;

    if (instruction->base == BASE_IS_RIP)
        address += context->registers[REG_RIP] + instruction->length;
    else if (instruction->base != NO_REGISTER)
        address += *context__register(context, instruction->base);
    return narrowed(instruction, address) +
           (instruction->flags & OPERAND_IN_FS ? kernel__thread_pointer() : 0);
}

static void visit_string(const struct copied_instruction *instruction, const u64 *registers,
                         struct touch touch, struct visitor visitor)
{
    u64 count =
        instruction->flags & OPERAND_REPEATS ? narrowed(instruction, registers[REG_RCX]) : 1;
    u64 below;

    touch.bytes = (count < MOST_REPEATS ? count : MOST_REPEATS) * instruction->bytes;
    below = registers[REG_EFL] & DIRECTION_FLAG ? touch.bytes - instruction->bytes : 0;
    for (int stores = !(instruction->flags & OPERAND_LOADS); count && stores < 2; stores++) {
        touch.address = narrowed(instruction, registers[stores ? REG_RDI : REG_RSI]) - below;
        touch.stores = stores;
        touch.loads = !stores;
        visitor.visit(&touch, visitor.data);
    }
}

/* A bit for each element that is used. */
static u64 mask_of(const struct copied_instruction *instruction, const struct context *context)
{
    u32 element_bytes = instruction->bytes / instruction->elements;
    u64 all = ~0ULL >> (64 - instruction->elements), mask = 0;
    u8 vector[VECTOR_BYTES];

    if (instruction->flags & OPERAND_HAS_VECTOR_MASK) {
        context__vector(context, instruction->mask, vector);
        for (u32 i = 0; i < instruction->elements; i++)
            mask |= (u64)(vector[(i + 1) * element_bytes - 1] >> 7) << i;
        return mask;
    }
    mask = instruction->flags & OPERAND_HAS_BIT_MASK
               ? context__bit_mask(context, instruction->mask) & all
               : all;
    if (mask && (instruction->flags & OPERAND_IS_PACKED))
        return ~0ULL >> (64 - __builtin_popcountll(mask));
    return mask;
}

static s64 index_at(const struct copied_instruction *instruction, const u8 *indices, u32 element)
{
    s64 wide;
    s32 narrow;

    if (instruction->index_bytes == sizeof(narrow)) {
        memcpy(&narrow, indices + element * sizeof(narrow), sizeof(narrow));
        return narrow;
    }
    memcpy(&wide, indices + element * sizeof(wide), sizeof(wide));
    return wide;
}

static void visit_elements(const struct copied_instruction *instruction, struct context *context,
                           struct touch touch, struct visitor visitor)
{
    u64 mask = mask_of(instruction, context), first = touch.address;
    bool gathers = instruction->flags & OPERAND_GATHERS;
    u32 element_bytes = instruction->bytes / instruction->elements;
    u8 indices[VECTOR_BYTES];

    if (gathers)
        context__vector(context, instruction->index, indices);
    for (u32 i = 0, count; i < instruction->elements; i += count) {
        count = 1;
        if (!(mask >> i & 1))
            continue;
        while (!gathers && i + count < instruction->elements && (mask >> (i + count) & 1))
            count++;
        touch.address = gathers
                            ? address_of(instruction, context, index_at(instruction, indices, i))
                            : first + i * element_bytes;
        touch.bytes = count * element_bytes;
        touch.starts_operand = !i;
        visitor.visit(&touch, visitor.data);
    }
}

void touches__visit(const struct copied_instruction *instruction, struct context *context,
                    void (*visit)(const struct touch *touch, void *data), void *data)
{
    u16 by_element = OPERAND_GATHERS | OPERAND_HAS_BIT_MASK | OPERAND_HAS_VECTOR_MASK;
    bool has_index = instruction->index != NO_REGISTER && !(instruction->flags & OPERAND_GATHERS);
    struct touch touch = {
        .address = address_of(instruction, context,
                              has_index ? *context__register(context, instruction->index) : 0),
        .bytes = instruction->bytes,
        .pc = context->registers[REG_RIP],
        .sp = context->registers[REG_RSP],
        .fp = context->registers[REG_RBP],
        .length = instruction->length,
        .loads = instruction->flags & OPERAND_LOADS,
        .stores = instruction->flags & OPERAND_STORES,
        .is_selective = instruction->flags & (by_element | OPERAND_IS_STRING),
        .starts_operand = true,
    };

    if (instruction->flags & OPERAND_IS_STRING)
        visit_string(instruction, context->registers, touch, (struct visitor){visit, data});
    else if (instruction->flags & by_element)
        visit_elements(instruction, context, touch, (struct visitor){visit, data});
    else
        visit(&touch, data);
}
