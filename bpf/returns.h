/* Lists the calls whose return address the kernel has replaced, for user/capture/returns.c. */
#pragma once

#include "guard.h"

SEC("iter/task")
int list_returns(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;
    struct return_instance *instance = task ? BPF_CORE_READ(task, utask, return_instances) : NULL;
    struct pending_return found = {0};

    if (!instance || CALL_PUSH_BYTES == 0)
        return 0;
    found.pid = pid_of(task);
    found.tid = visible_pid((u64)BPF_CORE_READ(task, thread_pid));
    found.trampoline = BPF_CORE_READ(task, mm, uprobes_state.xol_area, vaddr);
    for (int i = 0; i < 2 * MAX_NESTING && instance; i++) {
        found.probe = BPF_CORE_READ(instance, func);
        found.slot = BPF_CORE_READ(instance, stack);
        found.return_address = BPF_CORE_READ(instance, orig_ret_vaddr);
        bpf_seq_write(context->meta->seq, &found, sizeof(found));
        instance = BPF_CORE_READ(instance, next);
    }
    return 0;
}
