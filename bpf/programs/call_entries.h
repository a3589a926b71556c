/* The program on the entry of every function, which it serves by its rule. */
#pragma once

#include "bpf/calls/breakdown.h"
#include "bpf/calls/control.h"
#include "bpf/calls/frames.h"
#include "bpf/core/sites.h"
#include "bpf/programs/basic_answers.h"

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
INLINE void read_stack(struct thread *thread, u64 link, u64 sp, u32 argument_count)
{
    u64 *to = &thread->stack_top[CALL_PUSH_BYTES == 0];
    u64 bytes = CALL_PUSH_BYTES, words[2] = {0};

    if (argument_count > REGISTER_ARGUMENTS)
        bytes += (argument_count - REGISTER_ARGUMENTS) * sizeof(u64);
    thread->stack_top[0] = link;
    if (bytes > sizeof(words)) {
        target_read(to, bounded(bytes, sizeof(thread->stack_top) - sizeof(u64) + 1), sp);
    } else if (bytes) {
        target_read(words, bounded(bytes, sizeof(words) + 1), sp);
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
    view->dest = frame->dest;
    READ_ONCE(view->function) = frame->cookie.function;
    if (!is_in_wall_time(process, frame))
        return;
    ADD(process->outer_calls, 1);
    if (++view->calls > process->busiest_thread_calls)
        process->busiest_thread_calls = view->calls;
    if (ADD(process->threads_inside, 1))
        ADD(process->overlap_ns, -frame->start_ns);
    READ_ONCE(view->inside_since_ns) = frame->start_ns;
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
    frame->on_view = frame->untimed = frame->stack_lost = false;
    frame->request_count = frame->handles_made = 0;
    if (settings.breakdown)
        frame->comm_id = frame->sequence = frame->completed = frame->alone = 0;
    frame->dest = frame->peer = PEER_UNKNOWN;
    frame->tag = TAG_UNSET;
    frame->traffic = (struct traffic){0};
    return frame;
}

/* Only a stack walk needs it, and the read is spared otherwise. */
INLINE u64 callers_fp(const struct process *process, const struct frame *frame, u64 fp)
{
    if (frame->cookie.detail &&
        (settings.stack_depth > 1 || settings.check_buffers || process->has_wrappers))
        target_read(&fp, sizeof(fp), frame->sp + frame->cookie.detail);
    return fp;
}

/* A walk may hold the thread, and here that would block the attach for the ranks that start next.
 */
INLINE void locate_at_exit(const struct process *process, struct frame *frame)
{
    frame->place = place_of_code(process, frame->return_address);
    frame->internal = role_of_code(process, frame->return_address) == CODE_LIBRARY;
    frame->stack_lost = true;
}

SEC("uprobe" SLEEPABLE)
int on_entry(struct pt_regs *regs)
{
    union probe_cookie cookie = {.value = bpf_get_attach_cookie(regs)};
    struct task_struct *task = bpf_get_current_task_btf();
    u32 function = cookie.function;
    struct call_rule *rule = bpf_map_lookup_elem(&rules, &(u32){function});
    struct thread *thread = thread_of(task);
    u64 sp = REGS_SP(regs) + cookie.frame_bytes;
    struct process *process;
    struct frame *frame;

    if ((!thread || !process_of(thread)) && meet_thread())
        thread = thread_of(task);
    process = thread ? process_of(thread) : NULL;
    if (HOLDS_LOCK_PROBES && !BASIC) /* the tracer learns this from its own first hit */
        tracer.holds_lock_probes = true;
    if (!process || !rule || process->frozen)
        return 0;
    read_stack(thread, REGS_LINK(regs), sp, rule->argument_count);
    if (thread->depth && !clear_dead_frames(thread, process, sp, REGS_PC(regs), cookie.link))
        return 0;
    ADD(process->hits[function], 1);
    ADD(process->hit_count, 1);
    if (cookie.single_stepped)
        charge(process, function, process->costs.step_ns);
    /* What a program does before MPI_Init is not of interest, and is not seen in every rank. */
    if (rule->pair_flags && !process->began_init && !process->start_ns)
        return 0;
    if (process->off[function] || thread->depth >= MAX_NESTING) {
        ADD(process->losses[LOSS_NESTING], !process->off[function]);
        return 0;
    }
    frame = push_frame(thread, rule);
    frame->cookie = cookie;
    frame->probe_ns = process->costs.inside_ns + cookie.single_stepped * process->costs.step_ns;
    frame->sp = sp;
    frame->probe_pc = REGS_PC(regs);
    frame->return_address = thread->stack_top[0];
    frame->fp = callers_fp(process, frame, REGS_FP(regs));
    /* There is a rescan at the end of MPI_Init, and the tracer is busiest at its start. */
    if (!thread->depth && (frame->rule.class != CLASS_INIT || process->start_ns))
        await_rescan(thread, process, EVENT_RESCAN);
    frame->region = region_of_call(thread, process, frame);
    copy_register_arguments(&frame->args[1], regs);
    __builtin_memcpy(&frame->args[1 + REGISTER_ARGUMENTS], &thread->stack_top[1],
                     (MAX_ARGUMENTS - REGISTER_ARGUMENTS) * sizeof(u64));
    if (!BASIC && frame->rule.action == ACTION_INIT && !thread->depth)
        locate_at_exit(process, frame);
    else
        locate_call(thread, process, frame);
    if (frame->rule.class == CLASS_P2P && HAS(frame, ROLE_COMM))
        find_partners(process, frame);
    if (frame->rule.freed_kind || takes_requests(frame))
        read_inputs(thread, process, frame);
    if (checks_buffers(process))
        check_entry(thread, process, frame);
    if (BASIC)
        ask_on_entry(thread, process, frame);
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
