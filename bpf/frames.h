/*
 * Each thread's stack of calls in progress.
 *
 * A return is not always seen: the function's probes can come off meanwhile, or the program can
 * jump out of the call. Such a frame is closed when the next probe finds it, as an untimed call.
 */
#pragma once

#include "requests.h"

/* The last moment at which the call's return could have been seen; 0 while it still can. */
INLINE u64 abandoned_ns(const struct process *process, const struct frame *frame)
{
    u64 cut_ns = process->cut_ns[frame->cookie.function % MAX_FUNCTIONS];

    if (frame->escape_ns)
        return frame->escape_ns;
    return cut_ns > frame->start_ns ? cut_ns : 0;
}

INLINE bool is_mpi_call(const struct frame *frame)
{
    return !(frame->rule.pair_flags & PAIR_FUNCTION);
}

INLINE void book_call(struct process *process, const struct frame *frame, struct booking *booking)
{
    booking->add.count = 1;
    booking->add.time_ns = frame->end_ns - frame->start_ns;
    booking->add.handles_made = frame->handles_made;
    book(process, booking);
    if (frame->on_view && frame->rule.class != CLASS_INIT && process->start_ns &&
        frame->start_ns >= process->start_ns && !process->end_ns)
        ADD(process->mpi_ns, booking->add.time_ns);
}

/* Once the tracer has stopped measuring, the view keeps the call that was open at that moment. */
INLINE void pop_frame(struct thread *thread, const struct process *process,
                      const struct frame *frame)
{
    struct thread_view *view = frame->on_view && !process->bystander ? view_of(thread) : NULL;

    if (view)
        view->function = 0;
    thread->depth--;
}

/* Apart from drop_frame, whose other callees leave no room for a booking on the stack. */
VERIFIED_ONCE int book_untimed_call(struct process *process, const struct frame *frame)
{
    struct booking booking;

    if (!process || !frame)
        return 0;
    booking = booking_for(process, frame->cookie.function, frame->place);
    booking.region = frame->region;
    booking.add.untimed = 1;
    book_call(process, frame, &booking);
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
    pop_frame(thread, process, frame);
    if (frame->internal || process->bystander)
        return 0;
    check_lost_return(process, frame);
    doubt_handles(process, frame);
    frame->end_ns = abandoned_ns(process, frame) ?: frame->start_ns;
    if (settings.trace.on)
        trace_call(process, frame, TRACE_UNFINISHED);
    return book_untimed_call(process, frame);
}

/* Where the kernel makes a probed call return to, in place of its caller. */
INLINE u64 trampoline_address(void)
{
    struct task_struct *task = bpf_get_current_task_btf();

    return BPF_CORE_READ(task, mm, uprobes_state.xol_area, vaddr);
}

/* After a longjmp, the next call from that depth overwrites the trampoline's address. */
INLINE bool awaits_return(const struct frame *frame)
{
    u64 found;

    return !CALL_PUSH_BYTES || target_read(&found, sizeof(found), frame->sp) ||
           found == trampoline_address();
}

/* Closes the frames that cannot enclose a call made at sp. Returns false for a repeated hit. */
VERIFIED_ONCE int clear_dead_frames(struct thread *thread, struct process *process, u64 sp,
                                    u64 return_address, u64 cookie_value)
{
    union probe_cookie cookie = {.value = cookie_value};

    if (!thread || !process)
        return false;
    for (int i = 0; i < MAX_NESTING && thread->depth; i++) {
        struct frame *top = frame_at(thread, thread->depth - 1);

        if (!abandoned_ns(process, top)) {
            if (top->sp > sp && awaits_return(top))
                break;
            if (top->sp == sp && top->cookie.function == cookie.function &&
                top->cookie.link != cookie.link && top->return_address == return_address)
                return false;
            /* A tail jump from one entry point to another. */
            if (top->sp == sp && return_address == trampoline_address())
                break;
        }
        drop_frame(thread, process);
    }
    return true;
}

VERIFIED_ONCE int clear_frames_within(struct thread *thread, struct process *process, u64 sp)
{
    if (!thread || !process)
        return 0;
    for (int i = 0; i < MAX_NESTING && thread->depth; i++) {
        struct frame *top = frame_at(thread, thread->depth - 1);

        if (top->sp >= sp && !abandoned_ns(process, top))
            break;
        drop_frame(thread, process);
    }
    return 0;
}

/* The frame that a return at sp ends, after closing those inside it; or NULL. */
INLINE struct frame *returning_frame(struct thread *thread, struct process *process, u64 sp)
{
    struct frame *top = frame_at(thread, thread->depth - 1);

    if (top->sp != sp || abandoned_ns(process, top)) {
        clear_frames_within(thread, process, sp);
        top = frame_at(thread, thread->depth - 1);
    }
    return thread->depth && top->sp == sp ? top : NULL;
}
