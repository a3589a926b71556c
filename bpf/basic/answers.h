/* Where hold() cannot wait, a call asks its questions on entry and uses the answers on return. */
#pragma once

#include "../control.h"
#include "../frames.h"
#include "../sites.h"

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
    /* A process that could not be stopped may be ahead of the tracer's first look at it. */
    if (process->layout.family == FAMILY_UNKNOWN && !frame->internal && is_mpi_call(frame) &&
        frame->rule.class != CLASS_INIT)
        doubt_handles(process, frame);
    if (settings.pcontrol == PCONTROL_IPM && frame->rule.action == ACTION_PCONTROL &&
        !frame->internal && pcontrol_level(frame) != -1)
        pcontrol_site(thread, process, frame);
    frame->asked = thread->asked;
    thread->asked = 0;
}

VERIFIED_ONCE int use_answers(struct thread *thread, struct process *process, struct frame *frame,
                              u64 fp)
{
    struct thread_view *view = thread ? view_of(thread) : NULL;

    if (!thread || !process || !frame || !view)
        return 0;
    /* The stop came before the call's first instructions, and is no part of its time. */
    if (view->resumed_ns > frame->start_ns && view->resumed_ns < frame->end_ns)
        frame->start_ns = view->resumed_ns;
    if (frame->asked & STACK_LOST)
        ADD(process->losses[LOSS_STACKS], -1);
    thread->asked = TOO_LATE;
    locate_call(thread, process, frame, fp);
    thread->asked = 0;
    return 0;
}
