/*
 * A uprobe on an instruction that the kernel must single-step costs many times one that it
 * emulates. So a probe moves forward to an emulated instruction, provided that every call passes
 * that instruction exactly once and with the arguments that it had at entry.
 */
#include <errno.h>

#include "parser/code.h"

#define MAX_EPILOGUE_BYTES 32

/* Whether the straight run of code that ends at the jump had a frame shortly before it. */
static bool had_frame(struct image *image, u64 run_start, u64 jump)
{
    for (u64 back = 0; back <= MIN(jump - run_start, MAX_EPILOGUE_BYTES); back++)
        if (image__has_frame(image, jump - back))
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

static bool builds_frame(struct code prologue, u64 address)
{
    struct instruction instruction;

    return arch__decode(code__after(prologue, address - prologue.address), &instruction) &&
           instruction.flow == FLOW_NEXT && !instruction.is_padding;
}

int image__probe_point(struct image *image, u64 entry, u64 symbol_bytes, struct probe_point *point)
{
    u8 bytes[MAX_PROLOGUE_BYTES];
    u64 size = symbol_bytes ?: function_bytes(image, entry), address = entry;
    struct code prologue =
        code__read(image, entry, bytes, size ? MIN(size, sizeof(bytes)) : sizeof(bytes));
    struct instruction first;
    struct probe_point moved;
    u64 candidate = arch__find_entry_probe(prologue, &moved);

    if (!segments__is_code(&image->segments, entry) || !arch__decode(prologue, &first))
        return -ENOENT;
    *point = (struct probe_point){.single_stepped = !first.is_emulated};
    /* No loop returns to between two pushes at the start, so most functions need no scan. */
    if (candidate && first.is_emulated && first.flow == FLOW_NEXT && moved.frame_bytes &&
        builds_frame(prologue, candidate)) {
        address = candidate;
        *point = moved;
    } else if (size > 0 && size <= MAX_FUNCTION_BYTES) {
        g_autofree u8 *buffer = g_malloc(size);
        struct code body = code__read(image, entry, buffer, size);
        struct inbound inbound = find_inbound_jumps(image, body, candidate);

        point->entry_is_loop_target = inbound.to_entry;
        if (candidate && body.size == size && !inbound.to_entry && !inbound.to_prologue) {
            address = candidate;
            *point = moved;
        }
    }
    return segments__file_offset(&image->segments, address, &point->file_offset);
}
