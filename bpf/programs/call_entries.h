/* The program on the entry of every function, which it serves by its rule. */
#pragma once

#include "bpf/calls/call_start.h"
#include "bpf/programs/basic_answers.h"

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

INLINE bool came_through_agent(const struct process *process, struct frame *frame)
{
    struct agent_caller passed;

    if (frame->return_address < process->agent_code.start ||
        frame->return_address >= process->agent_code.end ||
        target_read(&passed, sizeof(passed),
                    frame->sp + CALL_PUSH_BYTES +
                        (AGENT_CALL_ARGUMENTS - REGISTER_ARGUMENTS) * sizeof(u64)) ||
        passed.inverted_pc != ~passed.caller.pc)
        return false;
    frame->caller = passed.caller;
    return true;
}

OWN_STACK void find_caller(const struct process *process, struct frame *frame, u64 fp)
{
    if (came_through_agent(process, frame))
        return;
    /* Only a stack walk needs it, and the read is spared otherwise. */
    if (frame->cookie.detail &&
        (settings.stack_depth > 1 || settings.check_buffers || process->has_wrappers))
        target_read(&fp, sizeof(fp), frame->sp + frame->cookie.detail);
    frame->caller = (struct caller){frame->return_address, frame->sp + CALL_PUSH_BYTES, fp};
}

/* A walk may hold the thread, and here that would block the attach for the ranks that start next.
 */
INLINE void locate_at_exit(const struct process *process, struct frame *frame)
{
    frame->place = place_of_code(process, frame->caller.pc);
    frame->internal = role_of_code(process, frame->caller.pc) == CODE_LIBRARY;
    frame->stack_lost = true;
}

/* Has the tracer name a file that was opened before it came. */
VERIFIED_ONCE int meet_file(struct thread *thread, struct process *process,
                            const struct frame *frame)
{
    u32 id;

    if (!thread || !process || !frame || !works_on_file(frame) || !file_of_call(frame) ||
        find_open_file(process, file_of_call(frame)))
        return 0;
    id = open_mpi_file(process, frame, file_of_call(frame), 0);
    return id && hold(thread, EVENT_FILE, file_of_call(frame), id);
}

/* A uprobe that sleeps unless BASIC; user/capture/kernel/loading.h explains the section. */
SEC("aside/short")
int on_entry(struct pt_regs *regs)
{
    union probe_cookie cookie = {.value = bpf_get_attach_cookie(regs)};
    struct task_struct *task = bpf_get_current_task_btf();
    u32 function = cookie.function;
    const struct call_rule *rule = rule_of(function);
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
    find_caller(process, frame, REGS_FP(regs));
    /* There is a rescan at the end of MPI_Init, and the tracer is busiest at its start. */
    if (!thread->depth && (frame->rule.class != CLASS_INIT || process->start_ns))
        await_rescan(thread, process, EVENT_RESCAN);
    frame->region = region_of_call(thread, process, frame);
    copy_register_arguments(&frame->args[1], regs);
    __builtin_memcpy(&frame->args[1 + REGISTER_ARGUMENTS], &thread->stack_top[1],
                     (MAX_ARGUMENTS - REGISTER_ARGUMENTS) * sizeof(u64));
    if (!BASIC && frame->rule.action == ACTION_INIT && !thread->depth &&
        !is_python_code(process, frame->caller.pc))
        locate_at_exit(process, frame);
    else
        locate_call(thread, process, frame, true);
    examine_call(thread, process, frame);
    if (frame->rule.class == CLASS_IO && !settings.only_lifecycle)
        meet_file(thread, process, frame);
    if (checks_buffers(process))
        check_entry(thread, process, frame);
    if (BASIC)
        ask_on_entry(thread, process, frame);
    frame->start_ns = bpf_ktime_get_ns();
    open_call(thread, process, frame);
    return 0;
}
