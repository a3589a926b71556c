#include "agent/recorder/checks.h"

#include "agent/recorder/model.h"
#include "agent/recorder/state.h"

#define MOST_NAPS 100

bool checks__are_due(struct rank_segment *segment)
{
    return recorder_settings.check_buffers && !recorder.checks && segment->orders.has_library &&
           state__open(&segment->guard, sizeof(segment->guard));
}

void checks__install(const struct buffer_checks *checks)
{
    recorder.checks = checks;
}

struct rank_segment *checks__segment(void)
{
    return recorder.checks ? recorder.segment : NULL;
}

bool checks__have_ended(void)
{
    return recorder.is_stopped || recorder.segment->orders.is_dismissed;
}

/* The lock's holder may be waiting for the guard's, which the caller has. */
u32 checks__python_places(u64 *places, u32 room)
{
    u32 count;

    if (!checks__segment())
        return 0;
    for (int naps = 0; __atomic_exchange_n(&recorder.lock, true, __ATOMIC_ACQUIRE); naps++) {
        if (naps == MOST_NAPS)
            return 0;
        state__nap();
    }
    count = model__python_places(places, room);
    __atomic_store_n(&recorder.lock, false, __ATOMIC_RELEASE);
    return count;
}
