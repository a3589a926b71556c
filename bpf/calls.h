/* The entry and return programs, which serve every function by its rule. */
#pragma once

#include "basic/answers.h"
#include "breakdown.h"
#include "control.h"
#include "frames.h"
#include "sites.h"

/* The state of a thread that has none yet, or whose process has changed. */
INLINE struct thread *meet_thread(struct task_struct *task)
{
    u32 pid = pid_of(task);
    struct thread *thread = pid ? enrol_thread(task, pid) : NULL;

    if (HOLDS_LOCK_PROBES && !BASIC) /* the tracer learns this from its own first hit */
        tracer.holds_lock_probes = true;
    if (!thread || process_of(thread) || thread->refused)
        return thread;
    hold(thread, EVENT_STRANGER, 0, 0);
    thread = enrol_thread(task, pid);
    if (thread)
        thread->refused = !process_of(thread);
    return thread;
}

INLINE void count_mpi_thread(struct thread *thread, struct process *process)
{
    u32 count = ADD(process->mpi_threads, 1) + 1;

    thread->calls_mpi = true;
    if (process->peak_mpi_threads < count)
        process->peak_mpi_threads = count;
}

/*
 * Reads the return address and the arguments that follow it on the stack, in one go. The kernel
 * checks a copy to its heap at more cost than one to its stack, so the usual, short one goes there.
 */
INLINE void read_stack(struct thread *thread, const struct pt_regs *regs, u32 argument_count)
{
    u64 *to = &thread->stack_top[CALL_PUSH_BYTES == 0];
    u64 bytes = CALL_PUSH_BYTES, words[2] = {0};

    if (argument_count > REGISTER_ARGUMENTS)
        bytes += (argument_count - REGISTER_ARGUMENTS) * sizeof(u64);
    thread->stack_top[0] = REGS_LINK(regs);
    if (bytes > sizeof(words)) {
        target_read(to, bounded(bytes, sizeof(thread->stack_top) - sizeof(u64) + 1), REGS_SP(regs));
    } else if (bytes) {
        target_read(words, bounded(bytes, sizeof(words) + 1), REGS_SP(regs));
        __builtin_memcpy(to, words, sizeof(words));
    }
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

INLINE void publish_call(struct thread *thread, const struct process *process, struct frame *frame)
{
    struct thread_view *view = view_of(thread);

    if (!view)
        return;
    frame->on_view = true;
    view->place = frame->place;
    view->region = frame->region;
    view->start_ns = view->outside_ns = frame->start_ns;
    view->escape_ns = 0;
    view->peer = frame->peer;
    view->tag = frame->tag;
    view->comm = HANDLE_ARG(process, frame, ROLE_COMM);
    view->request = frame->request_count == 1 ? *(u64 *)frame->requests : 0;
    view->requests = request_array(frame);
    view->request_count = frame->request_count;
    view->dest = frame->dest;
    READ_ONCE(view->function) = frame->cookie.function;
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
    frame->on_view = false;
    frame->escape_ns = 0;
    frame->request_count = frame->handles_made = 0;
    if (settings.breakdown)
        frame->comm_id = frame->sequence = frame->completed = frame->alone = 0;
    frame->dest = frame->peer = PEER_UNKNOWN;
    frame->tag = TAG_UNSET;
    frame->traffic = (struct traffic){0};
    return frame;
}

SEC("uprobe" SLEEPABLE)
int on_entry(struct pt_regs *regs)
{
    union probe_cookie cookie = {.value = bpf_get_attach_cookie(regs)};
    struct task_struct *task = bpf_get_current_task_btf();
    u32 function = cookie.function % MAX_FUNCTIONS;
    struct call_rule *rule = bpf_map_lookup_elem(&rules, &(u32){function});
    struct thread *thread = thread_of(task);
    u64 return_address;
    struct process *process;
    struct frame *frame;

    if (!thread || !process_of(thread))
        thread = meet_thread(task);
    process = thread ? process_of(thread) : NULL;
    if (!process || !rule)
        return 0;
    read_stack(thread, regs, rule->argument_count);
    return_address = thread->stack_top[0];
    if (thread->depth &&
        !clear_dead_frames(thread, process, REGS_SP(regs), return_address, cookie.value))
        return 0;
    ADD(process->hits[function], 1);
    ADD(process->hit_count, 1);
    if (process->needs_look && !thread->depth)
        hold(thread, EVENT_LOOK, 0, 0);
    if (process->off[function] || thread->depth >= MAX_NESTING) {
        ADD(process->losses[LOSS_NESTING], !process->off[function]);
        return 0;
    }
    frame = push_frame(thread, rule);
    frame->cookie = cookie;
    frame->sp = REGS_SP(regs);
    frame->return_address = return_address;
    frame->internal = true;
    frame->region = region_of_call(thread, process, frame);
    if (!process->bystander) {
        copy_register_arguments(&frame->args[1], regs);
        __builtin_memcpy(&frame->args[1 + REGISTER_ARGUMENTS], &thread->stack_top[1],
                         (MAX_ARGUMENTS - REGISTER_ARGUMENTS) * sizeof(u64));
        locate_call(thread, process, frame, REGS_FP(regs));
        if (frame->rule.class == CLASS_P2P && HAS(frame, ROLE_COMM))
            find_partners(process, frame);
        if (frame->rule.freed_kind || takes_requests(frame))
            read_inputs(thread, process, frame);
        if (checks_buffers(process))
            check_entry(thread, process, frame);
        if (BASIC)
            ask_on_entry(thread, process, frame);
    }
    frame->start_ns = bpf_ktime_get_ns();
    thread->depth++;
    if (frame->internal || frame->inside_mpi || !is_mpi_call(frame))
        return 0;
    if (!thread->calls_mpi)
        count_mpi_thread(thread, process);
    control_on_entry(process, frame);
    if (frame->region != REGION_PAUSED)
        publish_call(thread, process, frame);
    breakdown_on_entry(process, frame);
    return 0;
}

/* Applies the call's effects on handles and requests. */
INLINE int track_objects(struct process *process, struct frame *frame, u32 error)
{
    if (process->layout.family == FAMILY_UNKNOWN && is_mpi_call(frame))
        return 0;
    if (!settings.only_lifecycle && frame->request_count && (error || flag_is_set(frame)))
        act_on_requests(process, frame, error);
    if (error)
        return 0;
    if (frame->rule.made_kind | frame->rule.freed_kind)
        track_handles(process, frame);
    if (frame->rule.action == ACTION_TYPE_ENVELOPE) {
        process->envelope_type = HANDLE_ARG(process, frame, ROLE_VALUE);
        process->envelope_members = (u32)read_int(ARG(frame, ROLE_ARRAY), -1);
    }
    if (frame->internal || settings.only_lifecycle)
        return 0;
    if (HAS(frame, ROLE_NEW_REQUEST))
        post_request(process, frame);
    else if (frame->rule.action == ACTION_SPLIT_BEGIN || frame->rule.action == ACTION_SPLIT_END)
        track_split_read(process, frame);
    else if (frame->rule.action == ACTION_DIST_GRAPH_DEGREES)
        learn_topology(process, frame, HANDLE_ARG(process, frame, ROLE_COMM));
    return 0;
}

OWN_STACK void book_returned_call(struct process *process, const struct frame *frame)
{
    struct booking booking;

    booking = booking_for(process, frame->cookie.function, frame->place);
    booking.region = frame->region;
    if (frame->rule.transfer && !(frame->rule.flags & CALL_PERSISTENT)) {
        add_traffic(process, &booking, &frame->traffic, frame->dest);
        if (booking.add.hidden_receives)
            reveal_receive(process, &booking, frame->traffic.received,
                           STATUS_ARG(process, frame, ROLE_STATUS), 0);
    }
    if (frame->rule.action == ACTION_START && process->layout.family == FAMILY_UNKNOWN)
        booking.add.unsized = 1;
    book_call(process, frame, &booking);
}

INLINE u32 error_code(const struct frame *frame, u64 result)
{
    if (frame->cookie.fortran) {
        /* The mpi_f08 binding passes NULL if the program leaves the argument out. */
        u64 code = frame->args[(frame->rule.argument_count + 1) & MAX_ARGUMENTS];

        return frame->rule.made_kind && code ? read_int(code, 0) : 0;
    }
    return frame->rule.flags & CALL_NO_ERROR_CODE ? 0 : result;
}

SEC("uretprobe" SLEEPABLE)
int on_return(struct pt_regs *regs)
{
    u64 now_ns = bpf_ktime_get_ns();
    struct thread *thread = thread_of(bpf_get_current_task_btf());
    struct process *process = thread ? process_of(thread) : NULL;
    struct frame *frame;
    u32 error;

    if (!process)
        return 0;
    frame = returning_frame(thread, process, REGS_SP(regs) - CALL_PUSH_BYTES);
    if (!frame)
        return 0;
    pop_frame(thread, process, frame);
    if (process->bystander)
        return 0;
    frame->end_ns = now_ns;
    if (BASIC && frame->asked)
        use_answers(thread, process, frame, REGS_FP(regs));
    frame->args[RESULT_POSITION] = REGS_RESULT(regs);
    error = error_code(frame, REGS_RESULT(regs));
    if (!error && !frame->internal) {
        if (frame->rule.action && frame->rule.action <= ACTION_PCONTROL)
            control_on_return(thread, process, frame);
        if (!settings.only_lifecycle)
            measure_traffic(process, frame);
    }
    if (settings.breakdown && !settings.only_lifecycle && !error)
        breakdown_on_return(process, frame);
    if (settings.trace.on && !frame->internal)
        trace_call(process, frame, error ? TRACE_FAILED : 0);
    track_objects(process, frame, error);
    if (!frame->internal)
        book_returned_call(process, frame);
    if (checks_buffers(process))
        check_return(thread, process, frame, error);
    if (BASIC)
        own_up_to_unread(thread, process, frame);
    return 0;
}
