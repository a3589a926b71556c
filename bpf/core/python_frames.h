/*
 * Reads a thread's Python frames. The probes, the agent and the tracer all compile this, each with
 * its own target_peek(), which never sleeps, and target_peek_shared(), for what may have been
 * freed. Where that costs more, thread_keeps_state() can tell that a state has not.
 */
#pragma once

#include "bpf/shared/hash.h"
#include "bpf/shared/python.h"
#include "bpf/shared/steps.h"

#define MAX_PYTHON_STATES 4096
#define MAX_PYTHON_NAME_CHARACTERS 4096
#define MAX_PYTHON_TABLE_BYTES (1 << 20)
#define PYTHON_OWNED_BY_INTERPRETER                                                                \
    3 /* from this owner on, a frame runs no code of the program's */
#define PYTHON_REFERENCE_TAGS 3ULL
#define WORDS_PER_GROUP 8

struct python_cursor {
    const struct python_layout *layout;
    struct python_walk *walk;
    u64 address, bytes; /* of a text */
};

INLINE void note_miss(struct python_walk *walk, u64 address)
{
    if (!walk->failed)
        walk->missed = address;
    walk->failed = true;
}

INLINE u64 peek(struct python_walk *walk, u64 address, u32 bytes)
{
    walk->word = 0;
    if (target_peek(&walk->word, bytes, address))
        note_miss(walk, address);
    return walk->word;
}

INLINE long read_state(struct python_walk *walk, u64 address, u32 bytes)
{
    walk->word = 0;
    /* NOLINTNEXTLINE(bugprone-branch-clone): they differ in the agent */
    return walk->state_lasts ? target_peek(&walk->word, bytes, address)
                             : target_peek_shared(&walk->word, bytes, address);
}

INLINE u64 peek_state(struct python_walk *walk, u64 address, u32 bytes)
{
    if (read_state(walk, address, bytes))
        note_miss(walk, address);
    return walk->word;
}

/* Sets walk->frame, and returns true, if walk->state is the thread's own and is running code. */
VERIFIED_ONCE int enter_python_state(const struct python_layout *layout, struct python_walk *walk)
{
    u64 thread, frame;

    if (!layout || !walk)
        return false;
    thread = peek_state(walk, walk->state + layout->state_thread, 8);
    /* A state can outlast its thread, so this may well fail. */
    if (layout->pthread_id)
        thread = read_state(walk, thread + layout->pthread_id, 4) ? 0 : walk->word;
    if (thread != walk->thread_id)
        return false;
    frame = peek_state(walk, walk->state + layout->state_frame, 8);
    if (frame && layout->cframe_frame)
        frame = peek_state(walk, frame + layout->cframe_frame - 1, 8);
    /* From 3.15 on, an idle state has a frame too. */
    if (frame && !walk->sole_interpreter && layout->frame_owner &&
        peek_state(walk, frame + layout->frame_owner, 1) >= PYTHON_OWNED_BY_INTERPRETER &&
        !peek_state(walk, frame + layout->frame_previous, 8))
        return false;
    walk->frame = frame;
    return frame != 0;
}

/* The newest interpreter comes first, as a thread that is in several has entered that one last. */
static long try_python_state(u32 round, struct python_cursor *cursor)
{
    const struct python_layout *layout = cursor->layout;
    struct python_walk *walk = cursor->walk;

    (void)round;
    if (walk->state) {
        if (enter_python_state(layout, walk))
            return STOP;
        walk->state = peek_state(walk, walk->state + layout->state_next, 8);
    } else if (walk->interpreter) {
        walk->state = peek_state(walk, walk->interpreter + layout->interpreter_states, 8);
        walk->interpreter = peek_state(walk, walk->interpreter + layout->interpreter_next, 8);
    } else {
        return STOP;
    }
    return walk->failed ? STOP : GO_ON;
}

/*
 * Returns whether the thread has any frame. Its state is found by its id: the interpreter's current
 * one is whichever has the GIL, and mpi4py gives that up for its calls.
 */
VERIFIED_ONCE int begin_python_walk(const struct python_layout *layout, struct python_walk *walk)
{
    struct python_cursor cursor = {.layout = layout, .walk = walk};
    u64 first, finalizer;

    if (!layout || !walk)
        return false;
    walk->failed = false;
    walk->frame = walk->missed = 0;
    first = peek(walk, layout->interpreters, 8);
    finalizer = peek(walk, layout->finalizing, 8);
    if (!first)
        return false;
    if (!finalizer && first == walk->sole_interpreter) {
        walk->state_lasts = walk->state_is_first || thread_keeps_state(walk);
        if (enter_python_state(layout, walk))
            return true;
    }
    walk->failed = walk->state_lasts = walk->state_key = 0;
    walk->state = walk->sole_interpreter = 0;
    walk->interpreter = first;
    repeat(MAX_PYTHON_STATES, try_python_state, &cursor);
    /* The thread that ends the interpreter frees the states of all others, though not their frames.
     */
    if (!walk->frame || (finalizer && finalizer != walk->state))
        return false;
    if (peek_state(walk, first + layout->interpreter_next, 8))
        return true;
    walk->sole_interpreter = first;
    walk->state_is_first = !peek_state(walk, walk->state + layout->state_next, 8);
    return true;
}

/* Without the GIL, a thread may run a copy of the instructions that is its own. */
INLINE u64 python_instructions(const struct python_layout *layout, struct python_walk *walk,
                               u64 frame, u64 code)
{
    u64 copy = layout->frame_copy ? peek(walk, frame + layout->frame_copy, 4) : 0, copies;

    if (!copy)
        return code + layout->code_instructions;
    copies = peek(walk, code + layout->code_copies, 8);
    if (target_peek_shared(&walk->word, 8, copies + 8 * (copy + 1)))
        note_miss(walk, copies);
    return walk->word;
}

/* Takes walk->frame's code and instruction, and moves on to its caller. */
VERIFIED_ONCE int step_python_walk(const struct python_layout *layout, struct python_walk *walk)
{
    u64 frame, code;
    s64 offset, first = 0;

    if (!layout || !walk)
        return 0;
    frame = walk->frame;
    walk->code_address = 0;
    walk->frame = peek(walk, frame + layout->frame_previous, 8);
    if (layout->frame_owner &&
        peek(walk, frame + layout->frame_owner, 1) >= PYTHON_OWNED_BY_INTERPRETER)
        return 0;
    code = peek(walk, frame + layout->frame_code, 8) & ~PYTHON_REFERENCE_TAGS;
    if (layout->index_bytes) {
        offset = (s64)(s32)peek(walk, frame + layout->frame_instruction, 4) * layout->index_bytes;
    } else {
        offset = (s64)peek(walk, frame + layout->frame_instruction, 8);
        offset -= (s64)python_instructions(layout, walk, frame, code);
        first = 2 * (s64)peek(walk, code + layout->code_first_traceable, 4);
    }
    if (peek(walk, code + layout->object_type, 8) != layout->code_type || offset < -2 ||
        offset >= 2LL << PYTHON_INSTRUCTION_BITS)
        walk->failed = true;
    /* Python itself shows no frame that has yet to begin. */
    if (walk->failed || offset < first)
        return 0;
    walk->instruction = (u64)offset / 2;
    walk->code_address = code;
    return 0;
}

INLINE u64 python_piece_bytes(const struct python_cursor *cursor, u32 index)
{
    u64 left = cursor->bytes - (u64)index * PYTHON_PIECE_BYTES;

    return bounded(left < PYTHON_PIECE_BYTES ? left : PYTHON_PIECE_BYTES, PYTHON_PIECE_BYTES + 1);
}

INLINE u32 python_pieces(u32 bytes)
{
    return (bytes + PYTHON_PIECE_BYTES - 1) / PYTHON_PIECE_BYTES;
}

static long hash_python_piece(u32 index, struct python_cursor *cursor)
{
    struct python_walk *walk = cursor->walk;
    u64 address = cursor->address + (u64)index * PYTHON_PIECE_BYTES;
    u64 bytes = python_piece_bytes(cursor, index), even = walk->code.id, odd = bytes;
    const u64 group_bytes = WORDS_PER_GROUP * sizeof(u64),
              groups = PYTHON_PIECE_BYTES / group_bytes;

    __builtin_memset(&walk->piece[bounded(bytes / group_bytes, groups) * WORDS_PER_GROUP], 0,
                     WORDS_PER_GROUP * sizeof(u64));
    if (target_peek(walk->piece, bytes, address)) {
        note_miss(walk, address);
        return STOP;
    }
    for (u64 group = 0; group < groups && group * group_bytes < bytes; group++) {
        const u64 *words = &walk->piece[group * WORDS_PER_GROUP];

        even = hash_step(hash_step(even, words[0]), words[2]);
        odd = hash_step(hash_step(odd, words[1]), words[3]);
        even = hash_step(hash_step(even, words[4]), words[6]);
        odd = hash_step(hash_step(odd, words[5]), words[7]);
    }
    walk->code.id = hash_step(hash_step(0, even), odd);
    return GO_ON;
}

VERIFIED_ONCE int take_python_text(const struct python_layout *layout, struct python_walk *walk,
                                   u32 which)
{
    struct python_cursor cursor = {.layout = layout, .walk = walk};
    u64 text = bounded(which, PYTHON_TEXTS), object, length, width = 1;

    if (!layout || !walk)
        return 0;
    object = peek(walk, walk->code_address + layout->code_texts[text], 8);
    if (text == PYTHON_LINES) {
        length = peek(walk, object + layout->bytes_length, 8);
        walk->text_addresses[text] = object + layout->bytes_data;
        walk->failed |= length > MAX_PYTHON_TABLE_BYTES;
    } else {
        /* Three bits for the bytes of a character, one for "compact", and one for "ASCII". */
        u64 state =
            peek(walk, object + layout->string_state, 4) >> (layout->string_kind_shift & 31);

        width = state & 7;
        walk->failed |= !(state & 8);
        walk->text_addresses[text] =
            object + (state & 16 ? layout->ascii_data : layout->compact_data);
        length = peek(walk, object + layout->string_length, 8);
        walk->failed |= length > MAX_PYTHON_NAME_CHARACTERS;
    }
    if (walk->failed)
        return 0;
    walk->code.character_bytes[text] = width;
    walk->code.bytes[text] = length * width;
    walk->code.id = hash_step(walk->code.id, length << 3 | width);
    cursor.address = walk->text_addresses[text];
    cursor.bytes = walk->code.bytes[text];
    repeat(python_pieces(cursor.bytes), hash_python_piece, &cursor);
    return 0;
}

/* Fills in walk->code for walk->code_address, but for its number. Returns false if it cannot. */
INLINE bool identify_python_code(const struct python_layout *layout, struct python_walk *walk)
{
    walk->code.first_line = (s32)peek(walk, walk->code_address + layout->code_first_line, 4);
    walk->code.id = hash_step(1, (u32)walk->code.first_line);
    for (u32 text = 0; text < PYTHON_TEXTS; text++)
        take_python_text(layout, walk, text);
    return !walk->failed;
}
