/*
 * Small tools that the whole call model uses. That model, in core/ and calls/, is compiled twice:
 * for BPF, and for the agent, which first defines what in_kernel.h and tasks.h do here.
 */
#pragma once

#ifdef __bpf__
#include "bpf/core/in_kernel.h"
#endif

INLINE void count_in_histogram(u64 *buckets, u64 value)
{
    u32 bucket = bit_length(value);

    if (bucket >= HISTOGRAM_BUCKETS)
        bucket = HISTOGRAM_BUCKETS - 1;
    ADD(buckets[bounded(bucket, HISTOGRAM_BUCKETS)], 1);
}

INLINE u64 hash_step(u64 hash, u64 word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
    return hash ^ (hash >> 29);
}

#include "bpf/objects/objects.h"
