/* What the start of a call does, whether a probe or the agent has seen it. */
#pragma once

#include "bpf/calls/breakdown.h"
#include "bpf/calls/control.h"
#include "bpf/calls/frames.h"
#include "bpf/core/sites.h"

INLINE void count_mpi_thread(struct thread *thread, struct process *process)
{
    u32 count = ADD(process->mpi_threads, 1) + 1;

    thread->calls_mpi = true;
    if (process->peak_mpi_threads < count)
        process->peak_mpi_threads = count;
}

INLINE bool takes_requests(const struct frame *frame)
{
    return frame->rule.action >= ACTION_COMPLETE && frame->rule.action <= ACTION_CANCEL;
}

/* Reads what the call is about to overwrite. */
INLINE_IF_ROOM void read_inputs(struct thread *thread, struct process *process, struct frame *frame)
{
    if (process->layout.family == FAMILY_UNKNOWN && is_mpi_call(frame))
        return;
    if (frame->rule.freed_kind) {
        u64 variable = ARG(frame, ROLE_FREED);

        if (read_handle(process, frame, frame->rule.freed_kind, variable, &frame->freed))
            frame->rule.freed_kind = HANDLE_NONE;
        else if (settings.leaks && !frame->internal)
            check_double_free(process, frame, frame->rule.freed_kind, frame->freed, variable);
    }
    if ((frame->internal && frame->inside_mpi) || !takes_requests(frame))
        return;
    copy_requests(thread, process, frame);
    if (settings.leaks && frame->rule.action == ACTION_REQUEST_FREE)
        check_double_free(process, frame, HANDLE_REQUEST, copied_request(process, frame, 0),
                          request_array(frame));
}

INLINE void publish_call(struct thread *thread, struct process *process, struct frame *frame)
{
    struct thread_view *view = view_of(thread);

    if (!view)
        return;
    frame->on_view = true;
    view->sp = frame->sp;
    view->return_address = frame->return_address;
    view->place = frame->place;
    view->region = frame->region;
    READ_ONCE(view->start_ns) = view->outside_ns = frame->start_ns;
    view->peer = frame->peer;
    view->tag = frame->tag;
    view->comm = HANDLE_ARG(process, frame, ROLE_COMM);
    view->request = frame->request_count == 1 ? *(u64 *)frame->requests : 0;
    view->requests = request_array(frame);
    view->request_count = frame->request_count;
    view->dest = dest_or_root(frame);
    view->may_work_long = frame->rule.class == CLASS_COLLECTIVE && may_work_long(process, frame);
    READ_ONCE(view->function) = frame->cookie.function;
    if (!is_in_wall_time(process, frame))
        return;
    ADD(process->outer_calls, 1);
    if (++view->calls > process->busiest_thread_calls)
        process->busiest_thread_calls = view->calls;
    enter_mpi(process, view, frame->start_ns);
}

INLINE struct frame *push_frame(struct thread *thread, const struct call_rule *rule)
{
    struct frame *frame = frame_at(thread, thread->depth);
    bool inside_mpi = false;

    if (thread->depth) {
        const struct frame *outer = frame_at(thread, thread->depth - 1);

        inside_mpi = outer->inside_mpi || is_mpi_call(outer);
    }
    frame->rule = *rule;
    frame->inside_mpi = inside_mpi;
    frame->level = thread->depth;
    frame->view = thread->view;
    frame->on_view = frame->untimed = frame->unclocked = frame->stack_lost = false;
    frame->request_count = frame->handles_made = 0;
    if (settings.breakdown)
        frame->comm_id = frame->sequence = frame->completed = frame->alone = 0;
    frame->dest = frame->peer = PEER_UNKNOWN;
    frame->tag = TAG_UNSET;
    frame->traffic = (struct traffic){0};
    return frame;
}

/* For a frame that has its arguments and its place. */
INLINE void examine_call(struct thread *thread, struct process *process, struct frame *frame)
{
    if (frame->rule.class == CLASS_P2P && HAS(frame, ROLE_COMM))
        find_partners(process, frame);
    if (frame->rule.freed_kind || takes_requests(frame))
        read_inputs(thread, process, frame);
}

/* Comes after start_ns has been set. */
INLINE void open_call(struct thread *thread, struct process *process, struct frame *frame)
{
    thread->depth++;
    if (frame->internal || frame->inside_mpi || !is_mpi_call(frame))
        return;
    if (!thread->calls_mpi)
        count_mpi_thread(thread, process);
    control_on_entry(process, frame);
    if (frame->region != REGION_PAUSED)
        publish_call(thread, process, frame);
    breakdown_on_entry(process, frame);
}
