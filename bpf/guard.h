/*
 * Keeps return probes from breaking a program that leaves an MPI call other than by returning.
 *
 * The kernel replaces a probed call's return address by that of a trampoline. An unwinder cannot
 * pass it, so a C++ exception from an error handler would abort the job, and after a switch of
 * stacks the kernel may forget where the call was to return. This program sits on the functions
 * that unwind or switch, and has the tracer put the true addresses back first, as a debugger would:
 * many kernels do not let BPF write to a process. Those calls go untimed.
 */
#pragma once

#include "frames.h"
#include "hold.h"

SEC("uprobe.s")
int on_escape(struct pt_regs *regs)
{
    struct thread *thread = thread_of(bpf_get_current_task_btf());
    u64 trampoline = trampoline_address(), now_ns = bpf_ktime_get_ns();
    struct process *process = thread ? process_of(thread) : NULL;
    struct thread_view *view = thread ? view_of(thread) : NULL;

    (void)regs;
    if (!process || !view)
        return 0;
    ADD(process->hits[GUARD_FUNCTION], 1);
    ADD(process->hit_count, 1);
    /* Outermost first: after a tail jump, only the outer frame knows the true address. */
    for (u32 level = 0; level < MAX_NESTING && level < thread->depth; level++) {
        struct frame *frame = &thread->frames[level];
        u64 found = 0;

        if (frame->escape_ns)
            continue;
        target_read(&found, sizeof(found), frame->sp);
        if (CALL_PUSH_BYTES != 0 && found == trampoline)
            hold(thread, EVENT_ESCAPE, frame->sp, frame->return_address);
        frame->escape_ns = abandoned_ns(process, frame) ?: now_ns;
        if (frame->on_view)
            view->escape_ns = frame->escape_ns;
    }
    return 0;
}
