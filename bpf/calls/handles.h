/* The making and freeing of every kind of handle but requests. */
#pragma once

#include "bpf/calls/handle_table.h"
#include "bpf/calls/topology.h"

#define MAX_NAME_BYTES 1024 /* MPI_MAX_PORT_NAME in the library with the longest */

/*
 * The free of each handle that is dead now, by its value and by its variable. A second free is
 * reported only on this evidence: an unknown handle may just be older than the trace.
 */
LRU_HASH(graves, struct handle_key, struct place_key, 16384);

enum {
    GRAVE_BY_VALUE,
    GRAVE_BY_VARIABLE
};

INLINE struct handle_key grave_key(const struct process *process, u32 kind, u32 by, u64 value)
{
    struct handle_key key = handle_key(process, kind, value);

    key.slot = by;
    return key;
}

INLINE void open_graves(const struct process *process, u32 kind, u64 handle, u64 variable)
{
    struct handle_key by_value = grave_key(process, kind, GRAVE_BY_VALUE, handle);
    struct handle_key by_variable = grave_key(process, kind, GRAVE_BY_VARIABLE, variable);

    bpf_map_delete_elem(&graves, &by_value);
    bpf_map_delete_elem(&graves, &by_variable);
}

INLINE void dig_graves(const struct process *process, const struct frame *frame, u32 kind,
                       u64 handle, u64 variable)
{
    struct handle_key by_value = grave_key(process, kind, GRAVE_BY_VALUE, handle);
    struct handle_key by_variable = grave_key(process, kind, GRAVE_BY_VARIABLE, variable);
    struct place_key freed_at = {.function = frame->cookie.function, .place = frame->place};

    bpf_map_update_elem(&graves, &by_value, &freed_at, BPF_ANY);
    bpf_map_update_elem(&graves, &by_variable, &freed_at, BPF_ANY);
}

/* Runs on entry, because the library may not survive the call. */
VERIFIED_ONCE int check_double_free(struct process *process, const struct frame *frame, u32 kind,
                                    u64 handle, u64 variable)
{
    struct handle_key key;
    struct place_key *first_free;

    if (!process || !frame || kind >= HANDLE_PORT)
        return 0;
    key = handle_key(process, kind, handle);
    if (is_in_any_slot(process, &key))
        return 0;
    if (handle == process->layout.null_handle[bounded(kind, HANDLE_KIND_COUNT)])
        key = grave_key(process, kind, GRAVE_BY_VARIABLE, variable);
    else
        key = grave_key(process, kind, GRAVE_BY_VALUE, handle);
    first_free = bpf_map_lookup_elem(&graves, &key);
    if (first_free)
        report_finding(process, frame, FINDING_DOUBLE_FREE, kind, first_free->function,
                       first_free->place);
    return 0;
}

struct text_hash {
    u64 address, hash;
    bool failed;
};

static long hash_character(u32 index, struct text_hash *text)
{
    u8 character = 0;

    text->failed = target_read(&character, 1, text->address + index);
    text->hash = hash_step(text->hash, character);
    return character ? GO_ON : STOP;
}

/* The handle that an argument of the MADE or FREED kind stands for. */
VERIFIED_ONCE int read_handle(const struct process *process, const struct frame *frame, u32 kind,
                              u64 argument, u64 *handle)
{
    if (!process || !frame || !handle)
        return -1;
    if (kind == HANDLE_PORT || kind == HANDLE_NAME) {
        struct text_hash text = {.address = argument};

        repeat(MAX_NAME_BYTES, hash_character, &text);
        *handle = text.hash;
        return text.failed;
    }
    if ((frame->rule.pair_flags & PAIR_BY_VALUE) || frame->rule.freed_kind == HANDLE_MEMORY) {
        *handle = argument;
        return 0;
    }
    if (frame->cookie.fortran)
        return read_word(handle, sizeof(int), argument) ||
               object_from_fortran(&process->layout, kind, *handle, handle);
    return read_word(handle, handle_width(process, kind), argument);
}

OWN_STACK void add_handle(struct process *process, struct frame *frame, struct handle_key *key,
                          u64 variable)
{
    struct handle_state state;

    describe_handle(&state, process, frame, variable);
    if (key->kind == HANDLE_MEMORY)
        state.bytes_received = ARG(frame, ROLE_SIZE);
    if (insert_handle(process, key, &state)) {
        count_made(totals_of(process, key->kind));
        frame->handles_made++;
    }
}

VERIFIED_ONCE int make_handle(struct process *process, struct frame *frame, u64 variable)
{
    struct handle_state *known;
    struct handle_key key;
    u64 handle = 0;
    u32 kind;

    if (!process || !frame)
        return 0;
    kind = frame->rule.made_kind;
    if (read_handle(process, frame, kind, variable, &handle)) {
        ADD(process->losses[LOSS_HANDLES], !frame->internal);
        return 0;
    }
    if (kind >= HANDLE_PAIR || kind == HANDLE_MEMORY
            ? !handle
            : object_is_predefined(&process->layout, kind, handle))
        return 0;
    key = handle_key(process, kind, handle);
    if (settings.leaks)
        open_graves(process, kind, handle, variable);
    if (frame->internal) {
        /* The library will free its own reference to the program's handle. */
        known = find_handle(process, frame, &key, 0);
        if (known)
            ADD(known->library_references, 1);
        return 0;
    }
    if (kind == HANDLE_COMM)
        learn_topology(process, frame, handle);
    add_handle(process, frame, &key, variable);
    return 0;
}

VERIFIED_ONCE int free_handle(struct process *process, const struct frame *frame)
{
    struct handle_state *state;
    struct handle_key key;
    u64 variable;

    if (!process || !frame)
        return 0;
    key = handle_key(process, frame->rule.freed_kind, frame->freed);
    variable = ARG(frame, ROLE_FREED);
    if (key.kind == HANDLE_COMM)
        forget_topology(process, frame->freed);
    state = find_handle(process, frame, &key, variable);
    if (!state)
        return 0;
    /* A tail call from a callback looks like the library's, but frees the program's handle. */
    if (frame->internal && state->library_references) {
        ADD(state->library_references, -1);
        return 0;
    }
    count_in_histogram(totals_of(process, key.kind)->lifetime_ns, frame->end_ns - state->made_ns);
    release_handle(process, &key, state);
    if (settings.leaks)
        dig_graves(process, frame, key.kind, key.value, variable);
    return 0;
}

struct member_types {
    struct process *process;
    struct frame *frame;
};

static long make_member_type(u32 index, struct member_types *types)
{
    u64 offset = (u64)index * types->process->layout.handle_bytes;

    make_handle(types->process, types->frame, ARG(types->frame, ROLE_MADE) + offset);
    return GO_ON;
}

/* For a call that succeeded. */
VERIFIED_ONCE int track_handles(struct process *process, struct frame *frame)
{
    if (!process || !frame)
        return 0;
    if (frame->rule.freed_kind)
        free_handle(process, frame);
    if (!frame->rule.made_kind || !flag_is_set(frame))
        return 0;
    if (frame->rule.action == ACTION_TYPE_CONTENTS) {
        struct member_types types = {process, frame};
        u64 count = COUNT_ARG(frame, ROLE_SIZE);

        /* The array may be longer than needed, and hold old handles beyond the members. */
        if (process->envelope_type == HANDLE_ARG(process, frame, ROLE_VALUE) &&
            process->envelope_members < count)
            count = process->envelope_members;
        repeat(count, make_member_type, &types);
        return 0;
    }
    make_handle(process, frame, ARG(frame, ROLE_MADE));
    if (HAS(frame, ROLE_SECOND_MADE))
        make_handle(process, frame, ARG(frame, ROLE_SECOND_MADE));
    return 0;
}
