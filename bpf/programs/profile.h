/* Samples whatever runs on a CPU that ranks use: a rank with its stack, any other task by name. */
#pragma once

#include "bpf/programs/samples.h"

RING(profile_samples, 4096); /* sized by the loader */

SEC("perf_event")
int on_profile_clock(void *context)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct sample *sample = bpf_map_lookup_elem(&sample_buffer, &(u32){0});
    u32 pid = pid_of(task);
    struct member *member = bpf_map_lookup_elem(&members, &pid);
    struct process *process = member ? process_in(member->slot) : NULL;
    u64 bytes = offsetof(struct sample, stack);

    if (!sample || !task->pid)
        return 0;
    sample->tracee_id = 0;
    sample->task.pid = pid;
    sample->task.tid = visible_pid((u64)BPF_CORE_READ(task, thread_pid));
    sample->task.uid = bpf_get_current_uid_gid();
    sample->task.cpu = bpf_get_smp_processor_id();
    sample->task.is_kernel_thread = (task->flags & PF_KTHREAD) != 0;
    BPF_CORE_READ_STR_INTO(&sample->task.name, task, group_leader, comm);
    /* The program that an exec brings may be set-uid, and the slot goes only at its end. */
    if (process && process->profiled && !(task->flags & PF_EXITING) &&
        !BPF_CORE_READ_BITFIELD_PROBED(task, in_execve)) {
        struct pt_regs *regs = (struct pt_regs *)bpf_task_pt_regs(task);

        sample->tracee_id = process->tracee_id;
        sample->time_ns = bpf_ktime_get_ns();
        sample->task.is_in_kernel = (s64)REGS_PC((struct pt_regs *)context) < 0;
        sample->task.system_call = REGS_SYSTEM_CALL(regs);
        sample->task.first_argument = REGS_SYSTEM_CALL_ARGUMENT(regs);
        copy_user_registers(&sample->registers, task);
        sample_python(process, sample);
        bytes += copy_stack(sample->stack, sizeof(sample->stack), sample->registers.sp);
    }
    /* What a full ring drops, the tracer finds missing from the kernel's account of the thread. */
    bpf_ringbuf_output(&profile_samples, sample, bounded(bytes, sizeof(*sample) + 1),
                       BPF_RB_NO_WAKEUP);
    return 0;
}
