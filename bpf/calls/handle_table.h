/*
 * The table of live handles.
 *
 * One value can be live several times: MPI_Comm_group returns the same group again, and a request
 * can be reused by one thread before the probe of another has seen it complete. So a value has a
 * few slots, and whoever frees it picks among them.
 */
#pragma once

#include "bpf/core/arguments.h"

#define HANDLE_SLOTS 4

/*
 * The agent's threads queue for its lock after a call, so each may have a request with one value.
 * The times of its repeats are too rough to tell those apart.
 */
#ifdef __bpf__
#define SLOTS_FOR(process, key) ((void)(process), HANDLE_SLOTS)
#define REQUEST_OWNER(frame) 0
#else
#define SLOTS_FOR(process, key)                                                                    \
    (HANDLE_SLOTS + ((key)->kind == HANDLE_REQUEST ? (process)->peak_mpi_threads : 0))
#define REQUEST_OWNER(frame) ((frame)->view)
#endif

HASH(handles, struct handle_key, struct handle_state, 1 << 20);
HASH(findings, struct finding_key, u64, 16384);

INLINE struct handle_totals *totals_of(struct process *process, u32 kind)
{
    return &process->handles[bounded(kind >= MAX_TRACKED_KINDS ? HANDLE_REQUEST : kind,
                                     MAX_TRACKED_KINDS)];
}

INLINE struct handle_key handle_key(const struct process *process, u32 kind, u64 value)
{
    return (struct handle_key){.tracee_id = process->tracee_id, .kind = kind, .value = value};
}

/* A new handle, as the frame's call made it. */
INLINE void describe_handle(struct handle_state *state, const struct process *process,
                            const struct frame *frame, u64 variable)
{
    __builtin_memset(state, 0, sizeof(*state));
    state->place = state->start_place = frame->place;
    state->function = state->start_function = frame->cookie.function;
    state->made_ns = frame->end_ns;
    state->start_ns = frame->start_ns;
    state->start_region = frame->region;
    state->variable = variable;
    state->references = 1;
    state->flags = process->unlisted ? HANDLE_UNLISTED : 0;
}

OWN_STACK int insert_handle(struct process *process, struct handle_key *key,
                            const struct handle_state *state)
{
    struct handle_state *taken = NULL;
    struct handle_totals *totals;

    totals = totals_of(process, key->kind);
    for (u32 slot = 0; slot < SLOTS_FOR(process, key); slot++) {
        key->slot = slot;
        if (!bpf_map_update_elem(&handles, key, state, BPF_NOEXIST)) {
            if (slot)
                ADD(totals->aliases, 1);
            return true;
        }
        taken = bpf_map_lookup_elem(&handles, key);
        if (!taken)
            break;
        if (key->kind == HANDLE_REQUEST) {
            /* With no other thread to own it, the entry is of a request that completed unseen. */
            if (process->peak_mpi_threads > 1 && slot < SLOTS_FOR(process, key) - 1)
                continue;
            *taken = *state;
            count_freed(totals, 1);
            return true;
        }
        if (taken->place == state->place && taken->flags == state->flags) {
            ADD(taken->references, 1);
            return true;
        }
    }
    if (!taken) {
        ADD(process->losses[LOSS_HANDLES], 1);
        return false;
    }
    ADD(taken->references, 1);
    taken->flags |= HANDLE_MIXED_PLACES;
    return true;
}

/*
 * Sets the key's slot to that of the handle which a call that began at before_ns was given: the
 * one made into the same variable, or else the owner's, or else the newest. Returns whether there
 * is one.
 */
VERIFIED_ONCE int choose_slot(struct process *process, struct handle_key *key, u64 variable,
                              u64 before_ns, u32 owner)
{
    u64 best_score = 0;
    u32 best = 0;

    if (!process || !key)
        return false;
    for (u32 slot = 0; slot < SLOTS_FOR(process, key); slot++) {
        struct handle_state *state;
        u64 score;

        key->slot = slot;
        state = bpf_map_lookup_elem(&handles, ON_STACK(key));
        if (!state || state->made_ns > before_ns)
            continue;
        score = state->made_ns;
        if (state->variable == variable)
            score |= 1ULL << 63;
        if (owner && key->kind == HANDLE_REQUEST && state->owner == owner)
            score |= 1ULL << 62;
        if (score > best_score) {
            best_score = score;
            best = slot;
        }
    }
    key->slot = best;
    return best_score != 0;
}

INLINE struct handle_state *find_handle(struct process *process, const struct frame *frame,
                                        struct handle_key *key, u64 variable)
{
    struct handle_state *state;

    key->slot = 0;
    if (totals_of(process, key->kind)->aliases &&
        !choose_slot(process, key, variable, frame->start_ns, REQUEST_OWNER(frame)))
        return NULL;
    state = bpf_map_lookup_elem(&handles, key);
    return state && state->made_ns <= frame->start_ns ? state : NULL;
}

INLINE bool is_in_any_slot(const struct process *process, struct handle_key *key)
{
    for (u32 slot = 0; slot < SLOTS_FOR(process, key); slot++) {
        key->slot = slot;
        if (bpf_map_lookup_elem(&handles, key))
            return true;
    }
    return false;
}

/* Drops one reference; the state may be gone afterwards. */
INLINE void release_handle(struct process *process, const struct handle_key *key,
                           struct handle_state *state)
{
    struct handle_totals *totals = totals_of(process, key->kind);

    count_freed(totals, 1);
    if (ADD(state->references, -1) != 1)
        return;
    bpf_map_delete_elem(&handles, key);
    if (key->slot)
        ADD(totals->aliases, -1);
}

INLINE void report_finding(struct process *process, const struct frame *frame, u32 kind,
                           u32 handle_kind, u32 origin_function, u64 origin_place)
{
    struct finding_key key = {process->tracee_id, kind,         handle_kind, frame->cookie.function,
                              origin_function,    frame->place, origin_place};
    u64 *count = find_or_add(&findings, &key);

    if (count)
        ADD(*count, 1);
    else
        ADD(process->losses[LOSS_FINDINGS], 1);
}
