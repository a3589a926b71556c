/*
 * A request that a repeat has posted stays in a small table of its thread's, for a repeat to
 * complete. Any other call that takes it first moves it to the table of handles.
 */
#pragma once

#include "agent/shared/repeat.h"

#define POSTED_WAYS 4
#define POSTED_PER_THREAD (1024 + POSTED_WAYS - 1)
#define POSTED_IS_SHARED (1ULL << 63)

struct posted {
    u64 key; /* the request; or its variable, if the library shares it; 0 in a free slot */
    u64 variable;
    u64 start_ns; /* or a little earlier, unless it was clocked */
    u32 elements;
    s32 tag;
    u16 repeat;
    u16 is_clocked;
};

static inline u32 posted__first_way(u64 key)
{
    return (u32)(key * 0x9e3779b97f4a7c15ULL >> 40) % (POSTED_PER_THREAD - POSTED_WAYS + 1);
}

static inline struct handle_key posted__handle_key(const struct posted *posted, u32 tracee_id)
{
    return (struct handle_key){tracee_id,
                               posted->key & POSTED_IS_SHARED ? KEY_SHARED_REQUEST : HANDLE_REQUEST,
                               0, posted->key & ~POSTED_IS_SHARED};
}

/* As the call model would have entered it. */
static inline struct handle_state posted__state(const struct posted *posted,
                                                const struct repeat *repeat)
{
    return (struct handle_state){
        .place = repeat->place,
        .variable = posted->variable,
        .made_ns = posted->start_ns,
        .start_place = repeat->place,
        .start_ns = posted->start_ns,
        .start_region = repeat->region,
        .bytes_sent = posted->elements * repeat->bytes_sent,
        .bytes_received = posted->elements * repeat->capacity_bytes,
        .comm = repeat->comm,
        .comm_id = repeat->comm_id,
        .references = 1,
        .dest = repeat->dest,
        .peer = repeat->peer,
        .tag = posted->tag,
        .function = repeat->function,
        .start_function = repeat->function,
        .flags = repeat->request_flags | (posted->is_clocked ? 0 : HANDLE_UNCLOCKED),
    };
}
