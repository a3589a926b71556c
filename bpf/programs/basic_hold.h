/* Stands in for holds. A program that may not sleep cannot wait, so it asks and goes on. */
#pragma once

#include "bpf/core/hold.h"

/* A walk's last frame needs its step only to tell whether it is a binding's. */
INLINE bool needs_step(const struct thread *thread, const struct process *process, u64 pc)
{
    return thread->stack.depth + 1 < settings.stack_depth ||
           role_of_code(process, pc) == CODE_WRAPPER;
}

/* Returns false, as the answer cannot have come yet. */
VERIFIED_ONCE int hold(struct thread *thread, enum event_kind kind, u64 address, u64 value)
{
    struct process *process = thread ? process_of(thread) : NULL;
    struct thread_view *view = thread ? view_of(thread) : NULL;
    struct event *event;

    if (!thread || !process || !view ||
        (kind == EVENT_UNWIND && !needs_step(thread, process, address)))
        return false;
    if (kind == EVENT_UNWIND)
        thread->stack_lost = true;
    if (tracer.gone || (kind >= FIRST_RECURRING_EVENT && view->held != view->released))
        return false;
    event = reserve_event(process);
    if (!event)
        return false;
    event->kind = kind;
    event->pid = pid_of(bpf_get_current_task_btf());
    event->view = thread->view - 1;
    event->ticket = ++view->held;
    event->address = address;
    event->value = value;
    event->caller.pc = frame_in_hand(thread)->caller.pc;
    event->caller.sp = frame_in_hand(thread)->caller.sp;
    event->caller.fp = frame_in_hand(thread)->caller.fp;
    bpf_ringbuf_submit(event, BPF_RB_FORCE_WAKEUP);
    return false;
}
