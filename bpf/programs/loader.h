/* The program on dlopen, in ranks that have no agent. */
#pragma once

#include "bpf/core/threads.h"

/* The amount of code, which each call checks, does not show a swap for a file of the same size. */
SEC("uprobe")
int on_dlopen(struct pt_regs *regs)
{
    struct thread *thread = meet_thread() ? current_thread() : NULL;
    struct process *process = thread ? process_of(thread) : NULL;

    (void)regs;
    if (process)
        process->has_called_loader = true;
    return 0;
}
