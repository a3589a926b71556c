/* Follows the traced command's descendants. */
#pragma once

#include "bpf/core/threads.h"

#define SLURM_DAEMON "slurmstepd"

INLINE int announce(enum event_kind kind, u32 pid)
{
    struct event event = {.kind = kind, .pid = pid};

    if (!tracer.gone && bpf_ringbuf_output(&events, &event, sizeof(event), BPF_RB_FORCE_WAKEUP))
        ADD(tracer.lost_events, 1);
    return 0;
}

INLINE bool is_started_by_daemon(struct task_struct *task)
{
    char name[16] = {0};
    u8 differences = 0;

    BPF_CORE_READ_STR_INTO(&name, task, real_parent, comm);
    for (u32 i = 0; i < sizeof(SLURM_DAEMON); i++)
        differences |= name[i] ^ SLURM_DAEMON[i];
    return !differences;
}

SEC("tp_btf/sched_process_fork")
int on_fork(u64 *context)
{
    struct task_struct *parent = (struct task_struct *)context[0];
    struct task_struct *child = (struct task_struct *)context[1];
    u32 parent_pid = pid_of(parent), child_pid = pid_of(child);
    struct member *member = bpf_map_lookup_elem(&members, &parent_pid);
    struct member inherited = {.slot = NO_SLOT, .in_job = true};
    struct process *process = member ? process_in(member->slot) : NULL;

    if (child_pid == parent_pid) {
        u32 count = BPF_CORE_READ(parent, signal, nr_threads);

        if (process && process->peak_threads < count)
            process->peak_threads = count;
    } else if (!member || !member->in_job) {
        bpf_map_delete_elem(&members, &child_pid); /* in case the pid was used before */
    } else if (bpf_map_update_elem(&members, &child_pid, &inherited, BPF_ANY)) {
        ADD(tracer.lost_events, 1);
    } else if (process && !process->without_mpi && !process->began_init && !process->start_ns) {
        /* It has the library without mapping it, and may be the one to call MPI_Init. */
        announce(EVENT_FORKED, child_pid);
    }
    return 0;
}

SEC("tp_btf/sched_process_exec")
int on_exec(u64 *context)
{
    struct task_struct *task = (struct task_struct *)context[0];
    u32 pid = pid_of(task);
    struct member *member = bpf_map_lookup_elem(&members, &pid);
    struct thread *thread = thread_of(task);
    struct process *process = member ? process_in(member->slot) : NULL;

    if (thread)
        thread->tracee_id = thread->depth = 0;
    if (!member && tracer.follows_daemons && is_started_by_daemon(task))
        return announce(EVENT_FOREIGN_EXEC, pid);
    if (!member || !process)
        return 0;
    if (!process->without_mpi) {
        process->exit_ns = bpf_ktime_get_ns();
        member->slot = NO_SLOT;
    } else if (!process->start_ns) {
        process->start_ns = bpf_ktime_get_ns();
    }
    return announce(EVENT_REPLACED, pid);
}
