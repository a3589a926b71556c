#include "agent/recorder/posted_requests.h"

#include "agent/recorder/clocks.h"

/* Its holder does not sleep, but it can be preempted or have left by a signal's handler. */
#define LOCK_ATTEMPTS 20000

/* Returns how many there are, or -1. */
static int find_arrivals(struct agent_thread *shared, const struct completion *completion,
                         struct arrival *arrivals)
{
    const struct mpi_layout *layout = &recorder.layout;
    int found = 0;

    for (u32 position = 0; position < completion->count; position++) {
        u32 index = completion->indices ? (u32)completion->indices[position] : position;
        struct status_view status = {0};

        if (index >= shared->open_request_count)
            return -1;

        u64 request = request_at(layout, (u64)shared->polled_requests, index);

        if (request == layout->null_handle[HANDLE_REQUEST])
            continue;

        u64 key =
            posted__key(layout, request, completion->variables + (u64)index * layout->handle_bytes);
        struct posted *posted = key ? posted__find(shared, key, key) : NULL;

        if (!posted || found == MOST_COMPLETED)
            return -1;

        u64 capacity = posted->elements * posted__repeat(shared, posted)->capacity_bytes;

        if (capacity &&
            (object_status(layout, completion->statuses + (u64)position * layout->status_bytes,
                           &status) ||
             status.bytes > capacity))
            return -1;
        arrivals[found++] = (struct arrival){posted, status.bytes};
    }
    return found;
}

static void note_lifetime(const struct posted *posted, u64 end_ns)
{
    u64 lifetime_ns = end_ns > posted->start_ns ? end_ns - posted->start_ns : 0;

    __atomic_fetch_add(&recorder.request_totals->lifetime_ns[histogram_bucket(lifetime_ns)], 1,
                       __ATOMIC_RELAXED);
}

bool posted__complete(struct recorder_thread *thread, const struct completion *completion)
{
    struct agent_thread *shared = thread->shared;
    struct arrival *arrivals = thread->arrivals;
    u64 end_ns = completion->end_ns;
    int count;

    if (!posted__lock(shared))
        return false;
    count = find_arrivals(shared, completion, arrivals);
    for (int i = 0; i < count; i++) {
        struct posted *posted = arrivals[i].posted;
        struct repeat *repeat = posted__repeat(shared, posted);
        struct completions *done = &repeat->batch.completions;

        done->count++;
        if (count > 1)
            done->shared_ns += completion->time_ns ? completion->time_ns / count : 0;
        else
            done->time_ns += completion->time_ns;
        if (repeat->capacity_bytes) {
            batch__add_arrival(&repeat->batch, arrivals[i].bytes);
            repeat->batch.hidden_capacity_bytes -= posted->elements * repeat->capacity_bytes;
        }
        if (posted->is_clocked) {
            end_ns = end_ns ?: clocks__now_ns();
            note_lifetime(posted, end_ns);
        }
        posted__remove(shared, posted);
    }
    posted__unlock(shared);
    if (count > 0)
        count_freed(recorder.request_totals, count);
    return count >= 0;
}

static bool take_from(struct agent_thread *shared, struct posted *slot, u64 key,
                      struct posted *posted, struct handle_state *state)
{
    int attempts = 0;

    while (slot && !posted__lock(shared)) {
        if (++attempts == LOCK_ATTEMPTS)
            return false;
        state__nap();
    }
    if (!slot)
        return false;
    *posted = *slot;
    if (posted->key == key) {
        *state = posted__state(slot, posted__repeat(shared, slot));
        posted__remove(shared, slot);
    }
    posted__unlock(shared);
    return posted->key == key;
}

bool posted__take(struct recorder_thread *thread, u64 key, bool looks_everywhere,
                  struct posted *posted, struct handle_state *state)
{
    struct rank_segment *segment = recorder.segment;

    if (!looks_everywhere)
        return take_from(thread->shared, posted__find(thread->shared, key, key), key, posted,
                         state);
    for (u32 i = 0; i < segment->threads_used; i++) {
        struct agent_thread *other = &segment->threads[i];

        if (take_from(other, posted__find(other, key, key), key, posted, state))
            return true;
    }
    return false;
}

bool posted__take_shared(struct posted *posted, struct handle_state *state)
{
    struct rank_segment *segment = recorder.segment;

    for (u32 i = 0; i < segment->threads_used; i++) {
        struct agent_thread *other = &segment->threads[i];

        for (u32 slot = 0; other->shared_requests && slot < POSTED_PER_THREAD; slot++) {
            u64 key = other->posted[slot].key;

            if ((key & POSTED_IS_SHARED) &&
                take_from(other, &other->posted[slot], key, posted, state))
                return true;
        }
    }
    return false;
}
