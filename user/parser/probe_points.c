/*
 * A uprobe on an instruction that the kernel must single-step costs four times one that it
 * emulates. So a probe moves forward to an emulated instruction, provided that every call passes
 * that instruction exactly once and with the registers that it had at entry.
 */
#include <errno.h>

#include "parser/code.h"

#define MAX_EPILOGUE_BYTES 32

/* The first emulated instruction that only harmless ones lead to; or 0. */
static u64 find_emulated(struct code code)
{
    struct instruction instruction;

    for (; arch__decode(code, &instruction); code = code__after(code, instruction.length)) {
        if (instruction.is_emulated)
            return code.address;
        if (!arch__is_harmless(code))
            break;
    }
    return 0;
}

static bool has_frame(struct image *image, u64 address)
{
    struct frame_rule rule = image__frame_rule(image, address);

    return rule.is_known &&
           (rule.cfa.base != PLACE_AT_SP || rule.cfa.offset != arch.entry_rule.cfa_offset);
}

/* Whether the straight run of code that ends at the jump had a frame shortly before it. */
static bool had_frame(struct image *image, u64 run_start, u64 jump)
{
    for (u64 back = 0; back <= MIN(jump - run_start, MAX_EPILOGUE_BYTES); back++)
        if (has_frame(image, jump - back))
            return true;
    return false;
}

struct inbound {
    bool to_entry;
    bool to_prologue; /* after the entry, up to the candidate; or it cannot be ruled out */
};

/*
 * The prologue runs without a frame, so a jump made with one cannot land there. An indirect jump
 * just after the frame is taken down is a tail call.
 */
static struct inbound find_inbound_jumps(struct image *image, struct code code, u64 candidate)
{
    struct inbound inbound = {0};
    struct instruction instruction;
    u64 entry = code.address, run_start = entry;

    for (; arch__decode(code, &instruction); code = code__after(code, instruction.length)) {
        if (instruction.flow == FLOW_NEXT)
            continue;
        if (instruction.target == entry && instruction.flow != FLOW_CALL)
            inbound.to_entry = true;
        if (instruction.target > entry && instruction.target <= candidate)
            inbound.to_prologue = true;
        if (instruction.flow == FLOW_JUMP && !instruction.target && !instruction.slot &&
            candidate > entry && code.address != candidate &&
            !had_frame(image, run_start, code.address))
            inbound.to_prologue = true;
        run_start = code.address + instruction.length;
    }
    inbound.to_prologue |= code.size > 0;
    return inbound;
}

static u64 function_bytes(struct image *image, u64 entry)
{
    u64 start, end;

    return image__function_span(image, entry, &start, &end) == 0 ? end - entry : 0;
}

/* A push builds the frame, so no loop returns to it, and most functions need no scan. */
static bool starts_with_push(struct code code)
{
    struct instruction first;

    return arch__decode(code, &first) && first.is_emulated && first.flow == FLOW_NEXT &&
           !arch__is_harmless(code);
}

int image__probe_point(struct image *image, u64 entry, u64 symbol_bytes, struct probe_point *point)
{
    u8 bytes[MAX_PROLOGUE_BYTES];
    u64 size = symbol_bytes ?: function_bytes(image, entry);
    struct code prologue =
        code__read(image, entry, bytes, size ? MIN(size, sizeof(bytes)) : sizeof(bytes));
    u64 candidate = find_emulated(prologue), address = entry;

    if (prologue.size == 0 || !segments__is_code(&image->segments, entry))
        return -ENOENT;
    *point = (struct probe_point){0};
    if (size > 0 && size <= MAX_FUNCTION_BYTES && !starts_with_push(prologue)) {
        g_autofree u8 *buffer = g_malloc(size);
        struct code body = code__read(image, entry, buffer, size);
        struct inbound inbound = find_inbound_jumps(image, body, candidate);

        point->entry_is_loop_target = inbound.to_entry;
        if (candidate && body.size == size && !inbound.to_entry && !inbound.to_prologue)
            address = candidate;
    }
    point->single_stepped = address != candidate;
    return segments__file_offset(&image->segments, address, &point->file_offset);
}

int image__second_probe_point(struct image *image, u64 entry, u64 symbol_bytes,
                              struct probe_point *point)
{
    u8 bytes[MAX_PROLOGUE_BYTES];
    struct code code = code__read(image, entry, bytes, sizeof(bytes));
    struct probe_point usual;
    struct instruction first;

    *point = (struct probe_point){0};
    if (image__probe_point(image, entry, symbol_bytes, &usual) ||
        segments__file_offset(&image->segments, entry, &point->file_offset))
        return -ENOENT;
    if (point->file_offset != usual.file_offset)
        return 0;
    if (!arch__decode(code, &first) || first.flow != FLOW_NEXT ||
        first.length >= MIN(code.size, symbol_bytes ?: code.size))
        return -ENOENT;
    point->file_offset += first.length;
    return 0;
}
