/* Time on the clock that BPF programs read. */
#pragma once

#include <time.h>

#include "bpf/shared/types.h"

#define MILLISECOND_NS 1000000ULL
#define SECOND_NS 1000000000ULL

static inline u64 clock__read_ns(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return now.tv_sec * SECOND_NS + now.tv_nsec;
}

static inline u64 clock__now_ns(void)
{
    return clock__read_ns(CLOCK_MONOTONIC);
}

static inline u64 clock__to_unix_ns(u64 monotonic_ns)
{
    return monotonic_ns + (clock__read_ns(CLOCK_REALTIME) - clock__now_ns());
}
