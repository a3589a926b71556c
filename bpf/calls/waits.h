/* Attributes the time of waits, tests and blocking receives to the operations that they end. */
#pragma once

#include "bpf/calls/communicators.h"
#include "bpf/calls/request_arrays.h"

HASH(waits, struct wait_key, struct wait_totals, 131072);

/* The sender of a wildcard receive, if its status and its communicator are there to tell. */
VERIFIED_ONCE int find_sender(struct process *process, struct wait_key *key, u64 comm_handle,
                              u64 status)
{
    struct status_view view = {0};
    struct comm_state *comm;

    if (!process || !key || !status || object_status(&process->layout, status, &view))
        return 0;
    comm = find_comm(process, comm_handle);
    if (comm && comm->id == key->comm_id)
        key->source = world_rank(process, comm_handle, view.source);
    return 0;
}

INLINE void add_wait(struct process *process, const struct frame *frame, const struct wait_key *key)
{
    struct wait_totals *totals = find_or_add(&waits, key);
    u64 time_ns = duration_of(frame);

    if (!totals) {
        ADD(process->losses[LOSS_WAITS], 1);
        return;
    }
    ADD(totals->count, 1);
    if (frame->completed > 1)
        ADD(totals->shared_ns, time_ns / frame->completed);
    else
        ADD(totals->time_ns, time_ns);
}

INLINE struct wait_key wait_key_of(const struct process *process, const struct handle_state *state)
{
    struct wait_key key = {.source = PEER_UNKNOWN};

    key.tracee_id = process->tracee_id;
    key.function = state->function;
    key.place = state->place;
    key.comm_id = state->comm_id;
    if ((state->flags & HANDLE_RECEIVES) && (state->flags & HANDLE_MESSAGE_PASSING)) {
        key.receives = true;
        key.source = state->peer;
    }
    return key;
}

/* For a request that the frame's call has just completed; status is 0 if it was ignored. */
INLINE void attribute_wait(struct process *process, const struct frame *frame,
                           const struct handle_state *state, u64 status)
{
    if (!frame->completed)
        return;

    struct wait_key key = wait_key_of(process, state);

    if (key.source == PEER_ANY && !(state->flags & HANDLE_CANCELLED))
        find_sender(process, &key, state->comm, status);
    add_wait(process, frame, &key);
}

/* MPI_Recv, MPI_Sendrecv and MPI_Probe wait for their own message. */
INLINE bool waits_for_message(const struct process *process, const struct frame *frame)
{
    return HAS(frame, ROLE_SOURCE) && !HAS(frame, ROLE_NEW_REQUEST) && !HAS(frame, ROLE_FLAG) &&
           INT_ARG(frame, ROLE_SOURCE) != process->layout.proc_null;
}

INLINE void attribute_receive(struct process *process, const struct frame *frame)
{
    struct wait_key key = {.receives = true, .blocking = true};

    key.tracee_id = process->tracee_id;
    key.function = frame->cookie.function;
    key.place = frame->place;
    key.comm_id = frame->comm_id;
    key.source = frame->peer;
    if (key.source == PEER_ANY)
        find_sender(process, &key, HANDLE_ARG(process, frame, ROLE_COMM),
                    STATUS_ARG(process, frame, ROLE_STATUS));
    add_wait(process, frame, &key);
}

struct request_count {
    const struct process *process;
    struct frame *frame;
};

static long count_request(u32 index, struct request_count *loop)
{
    loop->frame->completed += copied_request(loop->process, loop->frame, index) !=
                              loop->process->layout.null_handle[HANDLE_REQUEST];
    return GO_ON;
}

/* Works out among how many requests a successful wait or test divides its time. */
INLINE void count_completed(const struct process *process, struct frame *frame)
{
    struct request_count loop = {process, frame};

    if (frame->request_count == 1 || HAS(frame, ROLE_INDEX))
        frame->completed = 1;
    else if (HAS(frame, ROLE_OUTCOUNT))
        frame->completed = read_int(ARG(frame, ROLE_OUTCOUNT), 0);
    else if (flag_is_set(frame))
        repeat(frame->request_count, count_request, &loop);
}
