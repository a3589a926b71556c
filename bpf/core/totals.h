/* The sums per function, call site and peer. */
#pragma once

#include "bpf/core/threads.h"

HASH(functions, struct place_key, struct function_totals, 65536);
HASH(sites, struct place_key, struct call_totals, 262144);
HASH(peers, struct peer_key, struct peer_totals, 262144);
HASH(region_calls, struct place_key, struct call_totals, 131072); /* the place is a region */

/* Additions to the totals of one site and of its function. */
struct call_delta {
    struct place_key key;
    struct call_totals add;
    u64 region;
    bool sent_message, received_message; /* enter those bytes in the size histogram */
    bool unclocked;                      /* the call has no latency */
};

INLINE void add_totals(struct call_totals *totals, const struct call_delta *delta)
{
    const struct call_totals *add = &delta->add;

    if (add->count) {
        ADD(totals->count, 1);
        ADD(totals->time_ns, add->time_ns);
        if (add->untimed) {
            ADD(totals->untimed, 1);
        } else if (!delta->unclocked) {
            raise_to(&totals->max_ns, add->time_ns);
            raise_to(&totals->inverted_min_ns, ~add->time_ns);
        }
    }
    if (add->bytes_sent)
        ADD(totals->bytes_sent, add->bytes_sent);
    if (add->bytes_received)
        ADD(totals->bytes_received, add->bytes_received);
    if (add->hidden_receives) {
        ADD(totals->hidden_receives, add->hidden_receives);
        ADD(totals->hidden_capacity_bytes, add->hidden_capacity_bytes);
    }
    if (add->unsized)
        ADD(totals->unsized, 1);
    if (add->handles_made)
        ADD(totals->handles_made, add->handles_made);
}

INLINE void account_function(struct process *process, const struct call_delta *delta)
{
    struct place_key key = {delta->key.tracee_id, delta->key.function, 0};
    struct function_totals *function = find_or_add(&functions, &key);

    if (!function) {
        ADD(process->losses[LOSS_FUNCTIONS], 1);
        return;
    }
    if (delta->add.count && !delta->add.untimed && !delta->unclocked)
        count_in_histogram(function->latency_ns, delta->add.time_ns);
    if (delta->sent_message)
        count_in_histogram(function->message_bytes, delta->add.bytes_sent);
    if (delta->received_message)
        count_in_histogram(function->message_bytes, delta->add.bytes_received);
    add_totals(&function->totals, delta);
}

VERIFIED_ONCE int account_region(struct process *process, const struct call_delta *delta)
{
    struct call_totals *totals;
    struct place_key key;

    if (!process || !delta)
        return 0;
    key = (struct place_key){delta->key.tracee_id, delta->key.function, delta->region};
    totals = find_or_add(&region_calls, &key);
    if (totals)
        add_totals(totals, delta);
    else
        ADD(process->losses[LOSS_REGIONS], 1);
    return 0;
}

VERIFIED_ONCE int account(struct process *process, const struct call_delta *delta)
{
    struct call_totals *site;

    if (!process || !delta || delta->region == REGION_PAUSED)
        return 0;
    account_function(process, delta);
    if (delta->region)
        account_region(process, delta);
    site = find_or_add(&sites, ON_STACK(&delta->key));
    if (site)
        add_totals(site, delta);
    else
        ADD(process->losses[LOSS_SITES], 1);
    return 0;
}

INLINE struct call_delta delta_for(const struct process *process, u32 function, u64 place,
                                   u64 region)
{
    struct call_delta delta;

    __builtin_memset(&delta, 0, sizeof(delta));
    delta.key = (struct place_key){process->tracee_id, function, place};
    delta.region = region;
    return delta;
}

/*
 * Adds a transfer that has begun. A receive stands as hidden until a status reveals its size, so
 * one that is never seen to complete can never pass for 0 bytes.
 */
INLINE void add_traffic(struct process *process, struct call_delta *delta,
                        const struct traffic *traffic, s32 dest)
{
    if (traffic->flags & HANDLE_UNSIZED) {
        delta->add.unsized = 1;
    } else if (traffic->flags & HANDLE_RECEIVES) {
        delta->add.hidden_receives = traffic->received != 0;
        delta->add.hidden_capacity_bytes = traffic->received;
        delta->received_message = !traffic->received;
    } else {
        delta->add.bytes_received = traffic->received;
        delta->received_message = traffic->received && !traffic->sent;
    }
    if (!(traffic->flags & HANDLE_UNSIZED)) {
        delta->add.bytes_sent = traffic->sent;
        delta->sent_message = traffic->sent || (traffic->flags & HANDLE_SENDS);
    }
    if ((traffic->flags & HANDLE_SENDS) && (traffic->flags & HANDLE_MESSAGE_PASSING) &&
        delta->region != REGION_PAUSED) {
        struct peer_key key = {process->tracee_id, dest};
        struct peer_totals *peer = NULL;

        if (!(traffic->flags & HANDLE_UNSIZED))
            peer = find_or_add(&peers, &key);
        if (peer) {
            ADD(peer->messages, 1);
            ADD(peer->bytes, traffic->sent);
        } else {
            ADD(process->losses[LOSS_PEERS], 1);
        }
    }
}

/* Replaces a hidden receive by what its status says; status is 0 if it was ignored. */
VERIFIED_ONCE int reveal_receive(const struct process *process, struct call_delta *delta,
                                 u64 capacity, u64 status, u32 flags)
{
    struct status_view view = {0};

    if (!process || !delta || !capacity || !status ||
        object_status(&process->layout, status, &view))
        return false;
    /* OMPIO leaves this field of a status as it found it. */
    view.cancelled &= (flags & HANDLE_CANCELLED) != 0;
    if (view.cancelled)
        view.bytes = 0;
    if (view.bytes > capacity)
        return false;
    delta->add.hidden_receives -= 1;
    delta->add.hidden_capacity_bytes -= capacity;
    delta->add.bytes_received = view.bytes;
    delta->received_message = !view.cancelled;
    return true;
}
