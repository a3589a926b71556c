/*
 * Splits a blocking collective into waiting and transfer.
 *
 * The n-th call of a function on a communicator is the same collective on all its ranks. Each rank
 * signs that collective's slot as it arrives, so on leaving it finds there the last to arrive while
 * it was inside. A rank that leaves before the others come finds itself, and has not waited.
 */
#pragma once

#include "bpf/calls/communicators.h"
#include "bpf/calls/file_groups.h"

HASH(collectives, struct comm_key, struct collective_state, 65536);
HASH(meetings, struct comm_key, struct meeting, 16384); /* by job, in place of the tracee id */

INLINE bool is_blocking_collective(const struct frame *frame)
{
    return (frame->rule.flags & CALL_ON_WHOLE_GROUP) ||
           (frame->rule.class == CLASS_COLLECTIVE && HAS(frame, ROLE_COMM) &&
            !HAS(frame, ROLE_NEW_REQUEST));
}

/* A large-count function matches its plain form. */
INLINE struct comm_key collective_key(const struct process *process, const struct frame *frame)
{
    u32 function = frame->cookie.function % MAX_FUNCTIONS;

    return (struct comm_key){process->tracee_id,
                             function - process->breakdown.ids_after_plain[function],
                             frame->comm_id};
}

INLINE bool is_in_step(const struct process *process, const struct frame *frame)
{
    return process->breakdown.in_step[frame->cookie.function % MAX_FUNCTIONS];
}

VERIFIED_ONCE int arrive_at_collective(struct process *process, struct frame *frame)
{
    struct collective_state *own;
    struct meeting *meeting;
    struct collective_group group;
    struct comm_key key;
    u64 slot;

    if (!process || !frame)
        return 0;
    group = group_of_call(process, frame);
    frame->comm_id = group.comm_id;
    if (!is_in_step(process, frame) || !(group.flags & COMM_MATCHED))
        return 0;
    /* Threads may use the communicators of one pool, or the files of one, in any order. */
    if (((group.flags & COMM_POOLED) || !HAS(frame, ROLE_COMM)) && process->peak_mpi_threads > 1)
        return 0;
    key = collective_key(process, frame);
    own = find_or_add(&collectives, &key);
    if (!own)
        return 0;
    frame->sequence = ++own->entered;
    slot = bounded(frame->sequence % MEETING_SLOTS, MEETING_SLOTS);
    own->arrival_ns[slot] = frame->start_ns;
    if (group.size == 1 || group.comm_id == COMM_ID_SELF) {
        frame->alone = true;
        return 0;
    }
    key.tracee_id = process->breakdown.job;
    meeting = find_or_add(&meetings, &key);
    /* A rank far behind must not wipe out a later collective. The exchange publishes the time. */
    if (meeting && (s32)(frame->sequence - (meeting->latest[slot] >> 32)) >= 0)
        __sync_lock_test_and_set(&meeting->latest[slot],
                                 (u64)frame->sequence << 32 | process->tracee_id);
    return 0;
}

/* Charges the last rank with this one's wait. Returns whether the wait is known. */
VERIFIED_ONCE int find_wait(const struct process *process, const struct frame *frame, u64 *wait_ns)
{
    struct collective_state *last;
    struct meeting *meeting;
    u64 slot, latest, arrival_ns;
    struct comm_key key;

    if (!process || !frame || !wait_ns || !frame->sequence || !is_in_step(process, frame))
        return false;
    if (frame->alone)
        return true;
    slot = bounded(frame->sequence % MEETING_SLOTS, MEETING_SLOTS);
    key = collective_key(process, frame);
    key.tracee_id = process->breakdown.job;
    meeting = bpf_map_lookup_elem(&meetings, &key);
    latest = meeting ? READ_ONCE(meeting->latest[slot]) : 0;
    if (latest >> 32 != frame->sequence)
        return false;
    key.tracee_id = (u32)latest;
    if (key.tracee_id == process->tracee_id)
        return true;
    last = bpf_map_lookup_elem(&collectives, &key);
    if (!last)
        return false;
    /* Later than the return if that rank came just now, or has reused the slot. */
    arrival_ns = READ_ONCE(last->arrival_ns[slot]);
    if (arrival_ns > frame->end_ns)
        return false;
    if (arrival_ns > frame->start_ns) {
        *wait_ns = arrival_ns - frame->start_ns;
        if (*wait_ns > duration_of(frame))
            *wait_ns = duration_of(frame);
        __sync_fetch_and_add(&last->caused_ns, *wait_ns);
    }
    return true;
}

VERIFIED_ONCE int leave_collective(struct process *process, const struct frame *frame)
{
    struct collective_state *own;
    struct comm_key key;
    u64 wait_ns = 0;

    if (!process || !frame)
        return 0;
    key = collective_key(process, frame);
    own = find_or_add(&collectives, &key);
    if (!own) {
        ADD(process->losses[LOSS_COLLECTIVES], 1);
        return 0;
    }
    ADD(own->count, 1);
    ADD(own->time_ns, duration_of(frame));
    if (find_wait(process, frame, &wait_ns)) {
        ADD(own->split_count, 1);
        ADD(own->split_ns, duration_of(frame));
        ADD(own->wait_ns, wait_ns);
        if (frame->rule.class == CLASS_IO)
            ADD(process->breakdown.file_wait_ns, wait_ns);
    }
    return 0;
}
