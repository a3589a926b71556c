/* The calls that open and close a rank's measured time, and MPI_Pcontrol. */
#pragma once

#include "bpf/calls/pcontrol.h"

/* Time runs while the world or any session is open. */
INLINE void control_on_entry(struct process *process, const struct frame *frame)
{
    if (frame->rule.action == ACTION_INIT || frame->rule.action == ACTION_SESSION_INIT)
        process->began_init = true;
    if (frame->rule.action == ACTION_FINALIZE)
        process->world_open = false;
    else if (frame->rule.action != ACTION_SESSION_FINALIZE)
        return;
    else if (process->sessions)
        ADD(process->sessions, -1);
    if (!process->world_open && !process->sessions)
        process->end_ns = frame->start_ns;
}

VERIFIED_ONCE int control_on_return(struct thread *thread, struct process *process,
                                    const struct frame *frame)
{
    if (!thread || !process || !frame)
        return 0;
    switch (frame->rule.action) {
    case ACTION_INIT:
    case ACTION_SESSION_INIT:
        if (frame->rule.action == ACTION_INIT)
            process->world_open = true;
        else
            ADD(process->sessions, 1);
        /* Only now do the library's objects exist, for the tracer to check its offsets against. */
        await_rescan(thread, process, EVENT_INITIALIZED);
        if (!process->start_ns ||
            (process->start_is_assumed && frame->rule.action == ACTION_INIT)) {
            process->start_is_assumed = false;
            process->saw_init = true;
            process->start_ns = bpf_ktime_get_ns();
        }
        process->end_ns = 0;
        process->saw_finalize = false;
        break;
    case ACTION_FINALIZE:
    case ACTION_SESSION_FINALIZE:
        process->saw_finalize = process->end_ns != 0;
        /* The last chance to see whether the process has overwritten those probes. */
        if (process->has_pairs)
            hold(thread, EVENT_RESCAN, 0, 0);
        break;
    case ACTION_PCONTROL:
        apply_pcontrol(thread, process, frame);
        break;
    default:
        break;
    }
    return 0;
}
