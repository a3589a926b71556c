/* Posts and completes requests in repeats, as bpf/calls/requests.h does for any other call. */
#pragma once

#include "agent/recorder/outcome.h"

/* Another thread takes this lock only to complete or cancel one of these requests. */
ALWAYS_INLINE bool posted__lock(struct agent_thread *shared)
{
    return !__atomic_exchange_n(&shared->posted_lock, true, __ATOMIC_ACQUIRE);
}

ALWAYS_INLINE void posted__unlock(struct agent_thread *shared)
{
    __atomic_store_n(&shared->posted_lock, false, __ATOMIC_RELEASE);
}

ALWAYS_INLINE u64 request_at(const struct mpi_layout *layout, u64 array, u32 index)
{
    return layout->handle_bytes == sizeof(u32) ? ((const u32 *)array)[index]
                                               : ((const u64 *)array)[index];
}

ALWAYS_INLINE u64 posted__key(const struct mpi_layout *layout, u64 request, u64 variable)
{
    return object_request_is_shared(layout, request) ? variable | POSTED_IS_SHARED : request;
}

ALWAYS_INLINE struct posted *posted__find(struct agent_thread *shared, u64 key, u64 wanted)
{
    struct posted *ways = &shared->posted[posted__first_way(key)];

#pragma GCC unroll 4
    for (u32 way = 0; way < POSTED_WAYS; way++) {
        if (ways[way].key == wanted)
            return &ways[way];
    }
    return NULL;
}

ALWAYS_INLINE struct repeat *posted__repeat(struct agent_thread *shared,
                                            const struct posted *posted)
{
    return &shared->repeats[posted->repeat < REPEATS_PER_THREAD ? posted->repeat : 0];
}

ALWAYS_INLINE void posted__remove(struct agent_thread *shared, struct posted *posted)
{
    posted__repeat(shared, posted)->outstanding--;
    shared->shared_requests -= posted->key >> 63;
    posted->key = 0;
}

/* start_ns is 0 if the call was not clocked. Returns false if it is the call model's to do. */
ALWAYS_INLINE bool posted__add(struct agent_thread *shared, struct repeat *repeat, u64 variable,
                               u32 elements, u64 start_ns)
{
    const struct mpi_layout *layout = &recorder.layout;
    u64 request = request_at(layout, variable, 0), key = posted__key(layout, request, variable);
    s32 tag = shared->open_tag;
    struct posted *slot;

    if (!key || request == layout->null_handle[HANDLE_REQUEST] || !posted__lock(shared))
        return false;
    slot = posted__find(shared, key, key) ? NULL : posted__find(shared, key, 0);
    if (slot) {
        *slot = (struct posted){key,
                                variable,
                                start_ns ?: shared->reading_ns,
                                elements,
                                tag == layout->any_tag ? TAG_WILDCARD : tag,
                                shared->open_repeat,
                                start_ns != 0};
        repeat->outstanding++;
        repeat->batch.hidden_capacity_bytes += elements * repeat->capacity_bytes;
        shared->shared_requests += key >> 63;
    }
    posted__unlock(shared);
    if (slot)
        count_made(recorder.request_totals);
    return slot;
}

/* What a call that has succeeded says it has completed. */
struct completion {
    u64 variables;
    const int *indices; /* NULL if all that were active are */
    u32 count;
    u64 statuses;
    u64 time_ns; /* of the call, and of those that it stands for */
    u64 end_ns;  /* 0 if it was not clocked */
};

/* Returns false, with nothing changed, if any of them is the call model's to complete. */
bool posted__complete(struct recorder_thread *thread, const struct completion *completion);

/* With the recorder's lock: takes out the request, whichever thread has it. */
bool posted__take(struct recorder_thread *thread, u64 key, bool looks_everywhere,
                  struct posted *posted, struct handle_state *state);
/* Likewise any one that the library shares. */
bool posted__take_shared(struct posted *posted, struct handle_state *state);
