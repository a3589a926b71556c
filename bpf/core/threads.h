/* A thread's frames, and what the probes cost within them. */
#pragma once

#include "bpf/core/base.h"
#include "bpf/core/thread_state.h"

#ifdef __bpf__
#include "bpf/core/tasks.h"
#endif

#define ARG(frame, role) ((frame)->args[(frame)->rule.position[role] & MAX_ARGUMENTS])
#define HAS(frame, role) ((frame)->rule.position[role] != 0)

INLINE struct frame *frame_at(struct thread *thread, u32 level)
{
    return &thread->frames[bounded(level, MAX_NESTING)];
}

/* Of the call that is being entered, or is returning. */
INLINE struct frame *frame_in_hand(struct thread *thread)
{
    return frame_at(thread, thread->depth);
}

INLINE u64 duration_of(const struct frame *frame)
{
    u64 elapsed_ns = frame->end_ns - frame->start_ns;

    return elapsed_ns > frame->probe_ns ? elapsed_ns - frame->probe_ns : 0;
}

/* For the cost of a hit that falls within the thread's open calls, and so is none of their time. */
INLINE void discount(struct thread *thread, u32 cost_ns)
{
    struct frame *frame = frame_at(thread, thread->depth - 1);
    u64 sum_ns = (u64)frame->probe_ns + cost_ns;

    if (thread->depth)
        frame->probe_ns = sum_ns >> 32 ? ~0U : sum_ns;
}

VERIFIED_ONCE int role_of_code(const struct process *process, u64 address)
{
    if (!process)
        return CODE_OTHER;
    for (u32 i = 0; i < MAX_CODE_RANGES && i < process->range_count; i++) {
        if (address >= process->ranges[i].start && address < process->ranges[i].end)
            return process->ranges[i].role;
    }
    return CODE_OTHER;
}
