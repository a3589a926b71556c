/*
 * The program on the markers of mpitrace.h, and on functions that stand for them.
 *
 * A new operation takes a number in mpitrace.h, a row in user/capture/probes/markers.c and a case
 * in calls/marker_operations.h. To answer, it holds the thread while the tracer writes through one
 * of the arguments.
 */
#pragma once

#include "bpf/calls/marker_operations.h"
#include "bpf/programs/call_entries.h"

SEC("uprobe" SLEEPABLE)
int on_marker(struct pt_regs *regs)
{
    union probe_cookie cookie = {.value = bpf_get_attach_cookie(regs)};
    struct task_struct *task = bpf_get_current_task_btf();
    struct thread *thread = thread_of(task);
    u64 arguments[REGISTER_ARGUMENTS];
    u32 operation = (u16)cookie.detail;
    struct process *process;

    if ((!thread || !process_of(thread)) && meet_thread())
        thread = thread_of(task);
    process = thread ? process_of(thread) : NULL;
    if (!process || process->frozen)
        return 0;
    ADD(process->hits[cookie.function % MAX_FUNCTIONS], 1);
    ADD(process->hit_count, 1);
    if (cookie.single_stepped)
        charge(process, cookie.function, process->costs.step_ns);
    if (!thread->depth)
        await_rescan(thread, process, EVENT_RESCAN);
    copy_register_arguments(arguments, regs);
    if (operation == OPERATION_IN_ARGUMENT) {
        operation = arguments[2];
        if (operation == MPITRACE_OP_EVENT)
            arguments[0] = arguments[1];
    }
    if (operation == MPITRACE_OP_WATCH && settings.check_buffers)
        ask_checker(thread, arguments[0]);
    apply_marker(thread, process, operation, arguments);
    if (BASIC)
        own_up_to_unread(thread, process, NULL);
    return 0;
}
