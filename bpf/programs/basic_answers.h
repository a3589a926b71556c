/* Where hold() cannot wait, a call asks its questions on entry and uses the answers on return. */
#pragma once

#include "bpf/calls/control.h"
#include "bpf/calls/frames.h"
#include "bpf/core/sites.h"

/* Keeps a page that was absent, as on its way to another NUMA node, from giving a wrong figure. */
INLINE void own_up_to_unread(struct thread *thread, struct process *process, struct frame *frame)
{
    if (!thread->unread)
        return;
    ADD(process->losses[LOSS_READS], thread->unread);
    thread->unread = 0;
    if (!frame)
        return;
    doubt_handles(process, frame);
    if (request_array(frame))
        process->unseen_kinds |= 1U << HANDLE_REQUEST;
    frame->traffic.flags |= HANDLE_UNSIZED;
}

INLINE void ask_on_entry(struct thread *thread, struct process *process, struct frame *frame)
{
    own_up_to_unread(thread, process, frame);
    /* The process may be ahead of the tracer's first rescan of it. */
    if (process->layout.family == FAMILY_UNKNOWN && !frame->internal && is_mpi_call(frame) &&
        frame->rule.class != CLASS_INIT)
        doubt_handles(process, frame);
    if (settings.pcontrol == PCONTROL_IPM && frame->rule.action == ACTION_PCONTROL &&
        !frame->internal && pcontrol_level(frame) != -1)
        pcontrol_site(thread, process, frame);
    frame->stack_lost = thread->stack_lost;
    thread->stack_lost = false;
}
