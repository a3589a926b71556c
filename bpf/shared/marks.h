/* What the BPF programs share with user space about regions, tags and counters. */
#pragma once

#include "bpf/shared/types.h"

#define MAX_LABEL_BYTES 128 /* with the NUL */
#define MAX_REGION_DEPTH 64
#define MAX_LABELS 4096 /* regions and tags, per process */
#define MAX_COUNTER_EVENTS 32

/* In place of an operation of mpitrace.h: the Fortran module passes it as an argument. */
#define OPERATION_IN_ARGUMENT 0xffff

/* A region's id is a hash of its path with the lowest bit set; 0 is outside all regions. */
#define REGION_PAUSED 2 /* in place of an id: the trace was off, so nothing is accounted */

/* Part of each process. */
struct marks {
    u64 main_region; /* the first thread's; threads that are in none of their own share it */
    u64 cut_ns;      /* when the governor took off the probes that regions depend on */
    u32 label_count;
    u32 unmatched_ends;
    u8 paused, was_paused, reset_asked;
    u8 sites_full; /* so asking about another call of MPI_Pcontrol is of no use */
};

struct label_key {
    u32 tracee_id;
    u32 is_tag;
    u64 id;
};

/*
 * A region's time is the sum of its ends less the sum of its starts, in steps of 64 ns. The low
 * bits of the same word count the threads inside, so no reader sees one without the other.
 */
#define REGION_INSIDE_BITS 12
#define REGION_STEP_BITS 6

static inline u64 region_clock(u64 time_ns)
{
    return time_ns >> REGION_STEP_BITS << REGION_INSIDE_BITS;
}

/* A region or a tag. */
struct label {
    u64 parent;
    u64 entries;
    u64 clock;
    u64 user_ns, system_ns;
    u64 first_ns, last_ns;
    u64 unclosed;
    char name[MAX_LABEL_BYTES];
};

struct counts {
    u64 value[MAX_COUNTER_EVENTS];
};

/* Per process: how long its threads ran, and for how much of that an event had to wait. */
struct counted_time {
    u64 enabled_ns;
    u64 ticks;
    u64 failed; /* a bit for each event that could not be read */
    u64 missed_ns[MAX_COUNTER_EVENTS];
};
