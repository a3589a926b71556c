/* Where the entry and exit programs break a call's time down. */
#pragma once

#include "bpf/calls/lateness.h"
#include "bpf/calls/waits.h"

/* For the program's own, outermost calls. */
INLINE void breakdown_on_entry(struct process *process, struct frame *frame)
{
    /* One that the agent hands over late has arrived already. */
    if (settings.breakdown && is_blocking_collective(frame) && !frame->sequence)
        arrive_at_collective(process, frame);
}

/* Runs before the call's effects on requests are applied. */
INLINE_IF_ROOM void breakdown_on_return(struct process *process, struct frame *frame)
{
    if (process->layout.family == FAMILY_UNKNOWN)
        return;
    if (frame->on_view && HAS(frame, ROLE_COMM)) {
        account_on_comm(process, frame);
        if (waits_for_message(process, frame))
            attribute_receive(process, frame);
        else if (frame->comm_id && is_blocking_collective(frame))
            leave_collective(process, frame);
    } else if (frame->on_view && frame->rule.class == CLASS_WAIT) {
        count_completed(process, frame);
    } else if (frame->on_view && frame->comm_id) { /* a collective on a file */
        leave_collective(process, frame);
    }
    if (!frame->internal &&
        (frame->rule.made_kind == HANDLE_FILE || frame->rule.freed_kind == HANDLE_FILE))
        track_file_life(process, frame);
    if (frame->rule.made_kind == HANDLE_COMM || frame->rule.freed_kind == HANDLE_COMM)
        track_comm_life(process, frame);
}
