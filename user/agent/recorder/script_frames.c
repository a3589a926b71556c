#include "agent/recorder/script_frames.h"

#include "agent/recorder/model.h"

#define MOST_NAPS 100

/* The lock's holder may be waiting for the guard's, which the caller has. */
u32 script_frames__find(u64 *places, u32 room)
{
    u32 count;

    if (!recorder.segment)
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
