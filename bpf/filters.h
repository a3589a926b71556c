/* For kernels where a seccomp filter sees the system call of a return probe: see filters.c. */
#pragma once

#include "discovery.h"

#define PR_SET_SECCOMP 22
#define PR_SET_NO_NEW_PRIVS 38
#define SECCOMP_SET_MODE_STRICT 0
#define SECCOMP_SET_MODE_FILTER 1

/* Giving up privileges comes first, and is early enough for a filter that all threads will get. */
INLINE bool leads_to_filter(u64 number, const u64 *arguments)
{
    u32 operation = arguments[0];

    if (number == SYSCALL_PRCTL)
        return operation == PR_SET_SECCOMP || operation == PR_SET_NO_NEW_PRIVS;
    return operation == SECCOMP_SET_MODE_STRICT ||
           (operation == SECCOMP_SET_MODE_FILTER && arguments[2]);
}

SEC("?tp_btf/sys_enter")
int on_syscall(u64 *context)
{
    u64 number = context[1], arguments[REGISTER_ARGUMENTS];

    if (number != SYSCALL_PRCTL && number != SYSCALL_SECCOMP)
        return 0;

    struct event event = {.kind = EVENT_FILTERED, .pid = pid_of(bpf_get_current_task_btf())};
    struct member *member = bpf_map_lookup_elem(&members, &event.pid);
    struct process *process = member ? process_in(member->slot) : NULL;

    copy_register_arguments(arguments, (struct pt_regs *)context[0]);
    if (process && !process->without_mpi && !process->filtered &&
        leads_to_filter(number, arguments))
        announce(&event, STOP_WHATEVER_COMES);
    return 0;
}

/* On the entry of MPI_Finalize, in a process that can have no return probe. */
SEC("?uprobe")
int on_finalize(void *context)
{
    u32 pid = pid_of(bpf_get_current_task_btf());
    struct member *member = bpf_map_lookup_elem(&members, &pid);
    struct process *process = member ? process_in(member->slot) : NULL;

    (void)context;
    if (process && !process->bystander && !process->end_ns) {
        process->end_ns = bpf_ktime_get_ns();
        process->saw_finalize = true;
    }
    return 0;
}
