/*
 * Each thread's stack of calls in progress.
 *
 * A return is not always seen: the function's probes can come off meanwhile, or the program can
 * throw, jump or switch stacks out of the call. Such a frame is closed when the next probe finds
 * it, as an untimed call.
 */
#pragma once

#include "bpf/calls/requests.h"

/* The last moment at which the call's return could have been seen; 0 while it still can. */
INLINE u64 abandoned_ns(const struct process *process, const struct frame *frame)
{
    u64 cut_ns = process->cut_ns[frame->cookie.function % MAX_FUNCTIONS];

    return cut_ns > frame->start_ns ? cut_ns : 0;
}

INLINE bool is_mpi_call(const struct frame *frame)
{
    return !(frame->rule.pair_flags & PAIR_FUNCTION);
}

INLINE bool is_in_wall_time(const struct process *process, const struct frame *frame)
{
    return frame->on_view && frame->rule.class != CLASS_INIT && process->start_ns &&
           frame->start_ns >= process->start_ns && !process->end_ns;
}

INLINE void account_call(struct process *process, const struct frame *frame,
                         struct call_delta *delta)
{
    delta->add.count = 1;
    delta->add.untimed = frame->untimed;
    delta->unclocked = frame->unclocked;
    delta->add.time_ns = duration_of(frame);
    delta->add.handles_made = frame->handles_made;
    account(process, delta);
    if (is_in_wall_time(process, frame))
        ADD(process->mpi_ns, delta->add.time_ns);
}

/*
 * A hit's cost varies about its mean. What one call is too short for comes off the next, or sums of
 * short calls would come out too high.
 */
INLINE void settle_probe_cost(struct thread_view *view, struct frame *frame, u32 most_unpaid_ns)
{
    u64 elapsed_ns = frame->end_ns - frame->start_ns;
    u64 due_ns = (u64)frame->probe_ns + view->unpaid_ns;
    u64 paid_ns = due_ns < elapsed_ns ? due_ns : elapsed_ns;

    view->unpaid_ns = due_ns - paid_ns < most_unpaid_ns ? due_ns - paid_ns : most_unpaid_ns;
    frame->probe_ns = paid_ns >> 32 ? ~0U : paid_ns;
}

/* Comes after end_ns has been set. */
INLINE void pop_frame(struct thread *thread, struct process *process, struct frame *frame)
{
    struct thread_view *view = frame->on_view ? view_of(thread) : NULL;

    thread->depth--;
    discount(thread, frame->probe_ns - process->costs.inside_ns + process->costs.call_ns);
    if (!view)
        return;
    view->function = 0;
    settle_probe_cost(view, frame, frame->untimed ? 0 : process->costs.inside_ns);
    if (is_in_wall_time(process, frame))
        view->mpi_ns += duration_of(frame);
    leave_mpi(process, view, view->inside_since_ns, frame->end_ns);
}

/* Apart from drop_frame, whose other callees leave no room for a delta on the stack. */
VERIFIED_ONCE int account_untimed_call(struct process *process, const struct frame *frame)
{
    struct call_delta delta;

    if (!process || !frame)
        return 0;
    delta = delta_for(process, frame->cookie.function, frame->place, frame->region);
    account_call(process, frame, &delta);
    return 0;
}

/* For a call that may well have made, freed or completed something unseen. */
INLINE void doubt_handles(struct process *process, const struct frame *frame)
{
    process->unseen_kinds |=
        1U << (frame->rule.made_kind & 31) | 1U << (frame->rule.freed_kind & 31);
    if (frame->request_count || HAS(frame, ROLE_NEW_REQUEST))
        process->unseen_kinds |= 1U << HANDLE_REQUEST;
}

/* Closes the innermost frame, whose return was not seen. */
VERIFIED_ONCE int drop_frame(struct thread *thread, struct process *process)
{
    struct frame *frame;

    if (!thread || !process)
        return 0;
    frame = frame_at(thread, thread->depth - 1);
    frame->untimed = true;
    frame->end_ns = abandoned_ns(process, frame) ?: frame->start_ns;
    pop_frame(thread, process, frame);
    if (frame->internal)
        return 0;
    check_lost_return(process, frame);
    doubt_handles(process, frame);
    if (settings.trace.on)
        trace_call(process, frame, TRACE_UNFINISHED);
    return account_untimed_call(process, frame);
}

/* After a jump out of the call, the next call from that depth overwrites its return address. */
INLINE bool awaits_return(const struct frame *frame)
{
    u64 found;

    return !CALL_PUSH_BYTES || target_read(&found, sizeof(found), frame->sp) ||
           found == frame->return_address;
}

/* Closes the frames that cannot enclose a call made at sp. Returns false if it is no new call. */
VERIFIED_ONCE int clear_dead_frames(struct thread *thread, struct process *process, u64 sp, u64 pc,
                                    u32 link)
{
    if (!thread || !process)
        return false;
    for (int i = 0; i < MAX_NESTING && thread->depth; i++) {
        struct frame *top = frame_at(thread, thread->depth - 1);

        if (!abandoned_ns(process, top)) {
            if (top->sp > sp && awaits_return(top))
                break;
            /* The same hit through another link, or a jump from one entry point to another. */
            if (top->sp == sp && top->return_address == thread->stack_top[0] &&
                (top->probe_pc == (u16)pc ? top->cookie.link != link : top->cookie.leaves))
                return false;
        }
        drop_frame(thread, process);
    }
    return true;
}

INLINE bool is_exit_of(const struct frame *frame, union probe_cookie exit, u64 sp)
{
    return frame->sp == sp &&
           (exit.shared ? awaits_return(frame) : frame->cookie.function == exit.function);
}

/* Closes the frames inside the call that ends here, and returns whether that is one. */
VERIFIED_ONCE int unwind_to_exit(struct thread *thread, struct process *process, u64 cookie, u64 sp)
{
    u32 depth;

    if (!thread || !process)
        return false;
    depth = thread->depth;
    for (int i = 0; i < MAX_NESTING && depth; i++, depth--) {
        if (is_exit_of(frame_at(thread, depth - 1), (union probe_cookie){.value = cookie}, sp))
            break;
    }
    if (!depth || abandoned_ns(process, frame_at(thread, depth - 1)))
        return false;
    for (int i = 0; i < MAX_NESTING && thread->depth > depth; i++)
        drop_frame(thread, process);
    return true;
}
