/*
 * The agent's three clocks. None goes through the C library, where the job may have replaced it.
 *
 * The fine clock is the tracer's, CLOCK_MONOTONIC. The cycle counter is quicker, and gives lengths.
 * The coarse clock costs two loads, and only shows that the kernel's timer has ticked.
 */
#pragma once

#include "agent/recorder/arch.h"

struct clocks {
    const volatile u64 *tick; /* its seconds and nanoseconds; NULL if it was not found */
    u32 tick_ns;
    u32 reading_ns;     /* what a reading of the fine clock takes */
    u32 reading_cycles; /* likewise of the counter */
    u64 cycle_ns;       /* in units of 2^-32; 0 until it is known */
};

extern struct clocks clocks __attribute__((visibility("hidden")));

void clocks__start(bool has_cycle_counter);
u64 clocks__now_ns(void);
/* Works out cycle_ns, whenever the time since the start has doubled. */
void clocks__calibrate(u64 now_ns);

static inline u64 clocks__cycles_to_ns(u64 cycles)
{
    return (u64)((unsigned __int128)cycles * clocks.cycle_ns >> 32);
}

static inline u32 clocks__tick(void)
{
    return clocks.tick[0] + clocks.tick[1];
}
