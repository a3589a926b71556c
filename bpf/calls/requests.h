/*
 * Follows each request from post to completion, and credits what arrived to the call that posted
 * it. A library may give one shared request to every operation that completes at once; those are
 * told apart by the address of the program's variable.
 */
#pragma once

#include "bpf/calls/bytes.h"
#include "bpf/calls/files.h"
#include "bpf/calls/handles.h"
#include "bpf/calls/request_arrays.h"
#include "bpf/calls/routes.h"
#include "bpf/calls/trace_calls.h"
#include "bpf/calls/waits.h"
#include "bpf/core/totals.h"

#ifdef __bpf__
#include "bpf/calls/buffer_calls.h"
#endif

INLINE struct handle_key request_key(const struct process *process, u64 request, u64 variable)
{
    if (object_request_is_shared(&process->layout, request))
        return handle_key(process, KEY_SHARED_REQUEST, variable);
    return handle_key(process, HANDLE_REQUEST, request);
}

OWN_STACK void post_request(struct process *process, struct frame *frame)
{
    struct handle_state state;
    struct handle_key key;
    u64 request, variable;

    variable = ARG(frame, ROLE_NEW_REQUEST);
    if (read_word(&request, process->layout.handle_bytes, variable)) {
        ADD(process->losses[LOSS_HANDLES], 1);
        return;
    }
    if (request == process->layout.null_handle[HANDLE_REQUEST])
        return;
    key = request_key(process, request, variable);
    if (settings.leaks)
        open_graves(process, HANDLE_REQUEST, request, variable);
    describe_handle(&state, process, frame, variable);
    state.owner = REQUEST_OWNER(frame);
    state.bytes_sent = frame->traffic.sent;
    state.bytes_received = frame->traffic.received;
    state.dest = dest_or_root(frame);
    state.peer = frame->peer;
    state.tag = frame->tag;
    state.comm = HANDLE_ARG(process, frame, ROLE_COMM);
    state.comm_id = frame->comm_id;
    if (settings.trace.on)
        state.message_number = frame->message_number;
    state.flags |= frame->traffic.flags | (frame->unclocked ? HANDLE_UNCLOCKED : 0);
    state.flags |= frame->rule.flags & CALL_PERSISTENT ? HANDLE_PERSISTENT : HANDLE_ACTIVE;
    if (HAS(frame, ROLE_OP) && may_work_long(process, frame))
        state.flags |= HANDLE_MAY_REDUCE_LONG;
    if (frame->rule.transfer == TRANSFER_FILE)
        tie_to_file(process, frame, &state);
    if (insert_handle(process, &key, &state)) {
        count_made(totals_of(process, HANDLE_REQUEST));
        frame->handles_made++;
        if (key.kind == KEY_SHARED_REQUEST)
            ADD(process->shared_requests_live, 1);
    }
}

INLINE void release_request(struct process *process, const struct handle_key *key,
                            struct handle_state *state)
{
    if (key->kind == KEY_SHARED_REQUEST && process->shared_requests_live) {
        ADD(process->shared_requests_live, -1);
        if (!state) {
            /* The program copied the handle: one of them is gone, but which is not known. */
            ADD(process->shared_requests_unmatched, 1);
            count_freed(totals_of(process, HANDLE_REQUEST), 1);
        }
    } else if (key->kind == KEY_SHARED_REQUEST && state) {
        /* This one was counted as gone already, in place of the one that was really copied. */
        count_freed(totals_of(process, HANDLE_REQUEST), -1);
        ADD(process->shared_requests_unmatched, -1);
    }
    if (state)
        release_handle(process, key, state);
}

/* Ends the transfer; status is 0 if it was ignored. */
VERIFIED_ONCE int settle_transfer(struct process *process, const struct frame *frame,
                                  struct handle_state *state, u64 status)
{
    struct call_delta delta;

    if (!process || !frame || !state || !(state->flags & HANDLE_ACTIVE))
        return 0;
    state->flags &= ~HANDLE_ACTIVE;
    if (state->start_ns < process->trust_requests_after_ns)
        return 0;
    status = usable_status(state, status);
    if (settings.breakdown)
        attribute_wait(process, frame, state, status);
    if (state->flags & HANDLE_ON_FILE)
        settle_file_transfer(process, frame, state, NULL);
    if (frame->rule.action != ACTION_SPLIT_END && !(state->flags & HANDLE_UNCLOCKED))
        count_in_histogram(totals_of(process, HANDLE_REQUEST)->lifetime_ns,
                           frame->end_ns - state->start_ns);
    if (!status || (state->flags & (HANDLE_RECEIVES | HANDLE_UNSIZED)) != HANDLE_RECEIVES)
        return 0;
    delta = delta_for(process, state->start_function, state->start_place, state->start_region);
    if (!reveal_receive(process, &delta, state->bytes_received, status, state->flags))
        return 0;
    if (state->flags & HANDLE_ON_FILE)
        settle_file_transfer(process, frame, state, &delta);
    return account(process, &delta);
}

VERIFIED_ONCE int start_transfer(struct process *process, const struct frame *frame,
                                 struct handle_state *state)
{
    struct traffic traffic = {.flags = HANDLE_UNSIZED};
    struct call_delta delta;

    if (!process || !frame)
        return 0;
    delta = delta_for(process, frame->cookie.function, frame->place, frame->region);
    if (state && (state->flags & HANDLE_PERSISTENT)) {
        state->flags = (state->flags | HANDLE_ACTIVE | HANDLE_EVER_STARTED) & ~HANDLE_CANCELLED;
        state->start_function = frame->cookie.function;
        state->start_place = frame->place;
        state->start_region = frame->region;
        state->start_ns = frame->start_ns;
        traffic = (struct traffic){state->bytes_sent, state->bytes_received, state->flags};
    } else {
        ADD(process->losses[LOSS_PEERS], 1); /* it was made unseen, and may be a send */
    }
    add_traffic(process, &delta, &traffic, state ? state->dest : PEER_UNKNOWN);
    return account(process, &delta);
}

INLINE void check_early_free(struct process *process, const struct frame *frame,
                             const struct handle_state *state)
{
    if ((state->flags & (HANDLE_ACTIVE | HANDLE_CANCELLED)) == HANDLE_ACTIVE &&
        (state->flags & HANDLE_MESSAGE_PASSING) &&
        (state->flags & (HANDLE_RECEIVES | HANDLE_SENDS)))
        report_finding(process, frame,
                       state->flags & HANDLE_RECEIVES ? FINDING_RECEIVE_FREED : FINDING_SEND_FREED,
                       HANDLE_REQUEST, state->function, state->place);
}

/* Applies the call's action to one of its requests. */
VERIFIED_ONCE int act_on_request(struct process *process, const struct frame *frame, u32 index,
                                 u64 status)
{
    struct handle_state *state;
    struct handle_key key;
    u64 request, variable;

    if (!process || !frame)
        return 0;
    request = copied_request(process, frame, index);
    if (request == process->layout.null_handle[HANDLE_REQUEST])
        return 0;
    variable = request_array(frame) + (u64)index * process->layout.handle_bytes;
    if (checks_buffers(process))
        note_request(process, frame, request, variable);
    key = request_key(process, request, variable);
    state = find_handle(process, frame, &key, variable);
    if (settings.trace.on)
        trace_request(process, frame, state, status);
    if (has_route_news(frame, state))
        route_request(process, frame, state, usable_status(state, status));
    switch (frame->rule.action) {
    case ACTION_START:
        return start_transfer(process, frame, state);
    case ACTION_CANCEL:
        if (state)
            state->flags |= HANDLE_CANCELLED;
        return 0;
    case ACTION_PEEK:
        return settle_transfer(process, frame, state, status);
    case ACTION_REQUEST_FREE:
        if (settings.leaks && state) {
            check_early_free(process, frame, state);
            if (key.kind == HANDLE_REQUEST)
                dig_graves(process, frame, HANDLE_REQUEST, request, variable);
        }
        break;
    default:
        settle_transfer(process, frame, state, status);
        if (!state || !(state->flags & HANDLE_PERSISTENT))
            break;
        if (settings.leaks && !(state->flags & HANDLE_EVER_STARTED) && !HAS(frame, ROLE_FLAG))
            report_finding(process, frame, FINDING_NEVER_STARTED, HANDLE_REQUEST, state->function,
                           state->place);
        return 0;
    }
    release_request(process, &key, state);
    return 0;
}

struct request_loop {
    struct process *process;
    const struct frame *frame;
    u64 statuses;
};

static long act_on_listed(u32 position, struct request_loop *loop)
{
    u64 indices = ARG(loop->frame, ROLE_INDICES) | ARG(loop->frame, ROLE_INDEX);
    u32 index = indices ? (u32)read_int(indices + position * sizeof(int), -1) : position;
    u64 status = loop->statuses + (u64)position * loop->process->layout.status_bytes;

    act_on_request(loop->process, loop->frame, index, loop->statuses ? status : 0);
    return GO_ON;
}

/* After an error, a request is known to be over if its variable has become null. */
VERIFIED_ONCE int is_over(struct process *process, const struct frame *frame, u32 index)
{
    struct handle_state *state;
    struct handle_key key;
    u64 request, variable;

    if (!process || !frame)
        return false;
    variable = request_array(frame) + (u64)index * process->layout.handle_bytes;
    if (read_word(&request, process->layout.handle_bytes, variable))
        return false;
    key = request_key(process, request, variable);
    state = find_handle(process, frame, &key, variable);
    return request == process->layout.null_handle[HANDLE_REQUEST] ||
           (state && (state->flags & HANDLE_PERSISTENT));
}

static long act_on_failed(u32 index, struct request_loop *loop)
{
    if (is_over(loop->process, loop->frame, index))
        act_on_request(loop->process, loop->frame, index, 0);
    return GO_ON;
}

/* For a call that failed, or that has set its flag if it has one. */
INLINE_IF_ROOM void act_on_requests(struct process *process, const struct frame *frame, u32 error)
{
    struct request_loop loop = {process, frame, 0};
    u32 count;

    count = frame->request_count;
    if (error) {
        if (frame->rule.action == ACTION_COMPLETE)
            repeat(count, act_on_failed, &loop);
        return;
    }
    if (HAS(frame, ROLE_INDEX))
        count = 1;
    else if (HAS(frame, ROLE_OUTCOUNT))
        count = read_int(ARG(frame, ROLE_OUTCOUNT), 0);
    if (count > frame->request_count) /* MPI_UNDEFINED: none was active */
        return;
    loop.statuses =
        STATUS_ARG(process, frame, ROLE_STATUS) | STATUS_ARG(process, frame, ROLE_STATUSES);
    if (count == 1)
        act_on_listed(0, &loop);
    else
        repeat(count, act_on_listed, &loop);
    if (count > 2)
        charge_since(process, frame, frame->end_ns);
}

/* A split collective read is pending on its file, as a receive is on its request. */
VERIFIED_ONCE int track_split_read(struct process *process, const struct frame *frame)
{
    struct handle_state begun;
    struct handle_key key;

    if (!process || !frame)
        return 0;
    key = handle_key(process, KEY_SPLIT_READ, ARG(frame, ROLE_FILE));
    if (frame->rule.action == ACTION_SPLIT_END) {
        settle_transfer(process, frame, bpf_map_lookup_elem(&handles, &key),
                        STATUS_ARG(process, frame, ROLE_STATUS));
        bpf_map_delete_elem(&handles, &key);
        return 0;
    }
    describe_handle(&begun, process, frame, 0);
    begun.bytes_received = frame->traffic.received;
    begun.flags = frame->traffic.flags | HANDLE_ACTIVE;
    tie_to_file(process, frame, &begun);
    bpf_map_update_elem(&handles, &key, &begun, BPF_ANY);
    return 0;
}
