/* Reads a call's arguments, and the MPI objects behind them. */
#pragma once

#include "bpf/core/threads.h"

INLINE u32 handle_width(const struct process *process, u32 kind)
{
    if (kind == HANDLE_KEYVAL)
        return sizeof(int);
    if (kind == HANDLE_FILE || kind == HANDLE_MEMORY || kind >= HANDLE_PAIR)
        return sizeof(void *);
    return process->layout.handle_bytes;
}

/* The upper half of a register that holds an int is junk. */
INLINE u64 narrowed(u64 value, u32 width)
{
    return width == sizeof(u32) ? (u32)value : value;
}

#define HANDLE_ARG(process, frame, role) narrowed(ARG(frame, role), (process)->layout.handle_bytes)
#define INT_ARG(frame, role) ((s32)ARG(frame, role))
#define COUNT_ARG(frame, role)                                                                     \
    ((frame)->rule.flags & CALL_LARGE_COUNT ? (s64)ARG(frame, role) : INT_ARG(frame, role))

INLINE long read_word(u64 *word, u32 width, u64 address)
{
    *word = 0;
    return width == sizeof(u32) ? target_read(word, sizeof(u32), address)
                                : target_read(word, sizeof(u64), address);
}

/* The int at address, or fallback if it cannot be read. */
INLINE s32 read_int(u64 address, s32 fallback)
{
    s32 value;

    return target_read(&value, sizeof(value), address) ? fallback : value;
}

/* Whether the call did its work: it has no flag argument, or the flag is set. */
INLINE bool flag_is_set(const struct frame *frame)
{
    return !HAS(frame, ROLE_FLAG) || read_int(ARG(frame, ROLE_FLAG), false);
}

/* The status argument of this role, or 0 if there is none or it is ignored. */
#define STATUS_ARG(process, frame, role)                                                           \
    (ARG(frame, role) == (process)->layout.status_ignore ? 0 : ARG(frame, role))

VERIFIED_ONCE int type_size(const struct process *process, u64 type, u64 *size)
{
    return process && size ? object_type_size(&process->layout, type, size) : -1;
}

/* As type_size, but remembers the last predefined type, since such a handle is never reused. */
VERIFIED_ONCE int remember_type_size(const struct process *process, struct frame *frame, u64 type)
{
    u64 size = 0;

    if (!process || !frame || type_size(process, type, &size))
        return -1;
    frame->known_type = object_is_predefined(&process->layout, HANDLE_DATATYPE, type) ? type : 0;
    frame->type_bytes = size;
    return 0;
}

VERIFIED_ONCE int comm_shape(const struct process *process, u64 comm, struct comm_shape *shape)
{
    return process && shape ? object_comm_shape(&process->layout, comm, shape) : -1;
}

VERIFIED_ONCE int look_up_world_rank(const struct process *process, u64 comm, s32 peer)
{
    s32 rank = PEER_UNKNOWN;

    if (!process || process->layout.family == FAMILY_UNKNOWN)
        return PEER_UNKNOWN;
    if (peer == process->layout.any_source)
        return PEER_ANY;
    return object_world_rank(&process->layout, comm, peer, &rank) ? PEER_UNKNOWN : rank;
}

/* A world rank, PEER_ANY or PEER_UNKNOWN. */
INLINE int world_rank(const struct process *process, u64 comm, s32 peer)
{
    if (comm == process->layout.comm_world && (u32)peer < (u32)process->layout.world_size)
        return peer;
    return look_up_world_rank(process, comm, peer);
}

/* Works out whom the call sends to and whom it may wait for. */
INLINE void find_partners(const struct process *process, struct frame *frame)
{
    u64 comm;

    comm = HANDLE_ARG(process, frame, ROLE_COMM);
    if (HAS(frame, ROLE_DEST)) {
        frame->dest = world_rank(process, comm, INT_ARG(frame, ROLE_DEST));
        frame->peer = frame->dest;
        frame->tag = INT_ARG(frame, ROLE_SEND_TAG);
    }
    if (HAS(frame, ROLE_SOURCE)) {
        frame->peer = world_rank(process, comm, INT_ARG(frame, ROLE_SOURCE));
        frame->tag = INT_ARG(frame, ROLE_RECV_TAG);
        if (frame->tag < 0)
            frame->tag = frame->tag == process->layout.any_tag ? TAG_WILDCARD : TAG_UNSET;
    }
}

INLINE s32 dest_or_root(const struct frame *frame)
{
    return HAS(frame, ROLE_ROOT) ? INT_ARG(frame, ROLE_ROOT) : frame->dest;
}

INLINE bool may_copy_long(const struct process *process, const struct frame *frame, enum role count,
                          enum role type)
{
    return HAS(frame, count) &&
           (COUNT_ARG(frame, count) >
                most_brief_elements(&frame->rule, process->layout.world_size) ||
            !object_is_builtin(&process->layout, HANDLE_ARG(process, frame, type)));
}

/* For a collective. Others take milliseconds at most, once all their members have come. */
VERIFIED_ONCE int may_work_long(const struct process *process, const struct frame *frame)
{
    if (!process || !frame || !can_be_brief(&frame->rule))
        return true;
    if (HAS(frame, ROLE_OP))
        return COUNT_ARG(frame, ROLE_SEND_COUNT) > MAX_BRIEF_ELEMENTS ||
               !object_is_predefined(&process->layout, HANDLE_OP,
                                     HANDLE_ARG(process, frame, ROLE_OP));
    return may_copy_long(process, frame, ROLE_SEND_COUNT, ROLE_SEND_TYPE) ||
           may_copy_long(process, frame, ROLE_RECV_COUNT, ROLE_RECV_TYPE);
}
