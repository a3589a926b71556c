/* Where hold() cannot wait, a call asks its questions on entry and uses the answers on return. */
#pragma once

#include "../control.h"
#include "../sites.h"
#include "unread.h"

INLINE void ask_on_entry(struct thread *thread, struct process *process, struct frame *frame)
{
    if (!frame->return_address) /* so the arguments on the stack were not read either */
        doubt_call(process, frame);
    if (settings.pcontrol == PCONTROL_IPM && frame->rule.action == ACTION_PCONTROL &&
        !frame->internal && pcontrol_level(frame) != -1)
        pcontrol_site(thread, process, frame);
    frame->asked = thread->asked;
    thread->asked = 0;
}

INLINE void use_answers(struct thread *thread, struct process *process, struct frame *frame, u64 fp)
{
    struct thread_view *view = view_of(thread);

    if (!frame->asked || !view)
        return;
    /* The stop came before the call's first instructions, and is no part of its time. */
    if (view->resumed_ns > frame->start_ns && view->resumed_ns < frame->end_ns)
        frame->start_ns = view->resumed_ns;
    if (frame->asked & STACK_LOST)
        ADD(process->losses[LOSS_STACKS], -1);
    thread->asked = TOO_LATE;
    locate_call(thread, process, frame, fp);
    thread->asked = 0;
}
