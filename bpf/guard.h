/*
 * Keeps return probes from breaking a program that leaves an MPI call other than by returning.
 *
 * The kernel replaces a probed call's return address by that of a trampoline. An unwinder cannot
 * pass it, so a C++ exception from an error handler would abort the job, and after a switch of
 * stacks the kernel may forget where the call was to return. This program sits on the functions
 * that unwind or switch, and has the guardian put the true addresses back first, as a debugger
 * would: many kernels do not let BPF write to a process. Those calls go untimed.
 */
#pragma once

#include "calls.h"

#define MAX_PENDING_RETURNS 64 /* the kernel's own limit */
#define MAX_SEARCHED_WORDS 8192

struct pending_returns {
    struct thread *thread;
    struct return_instance *next;
    u64 trampoline;
    u64 unsearched; /* the lowest address on the stack that no inner call accounts for */
};

/*
 * Where the return address comes in a register, the function saves it anywhere in its frame. So
 * every copy is replaced, from the stack pointer at the call downwards; the others are leftovers.
 */
static long restore_saved_copy(u32 word, struct pending_returns *pending)
{
    struct return_instance *instance = pending->next;
    u64 slot = BPF_CORE_READ(instance, stack) - (word + 1ULL) * sizeof(u64), found;

    if (slot < pending->unsearched || target_read(&found, sizeof(found), slot))
        return STOP;
    if (found == pending->trampoline)
        hold(pending->thread, EVENT_ESCAPE, slot, BPF_CORE_READ(instance, orig_ret_vaddr));
    return GO_ON;
}

static long restore_return(u32 round, struct pending_returns *pending)
{
    struct return_instance *instance = pending->next;
    u64 slot = BPF_CORE_READ(instance, stack), found = 0;

    (void)round;
    if (!CALL_PUSH_BYTES) {
        repeat(MAX_SEARCHED_WORDS, restore_saved_copy, pending);
        if (slot > pending->unsearched)
            pending->unsearched = slot;
    } else if ((target_read(&found, sizeof(found), slot) && BASIC) ||
               found == pending->trampoline) {
        hold(pending->thread, EVENT_ESCAPE, slot, BPF_CORE_READ(instance, orig_ret_vaddr));
    }
    pending->next = BPF_CORE_READ(instance, next);
    return pending->next ? GO_ON : STOP;
}

INLINE void restore_returns(struct pending_returns *pending)
{
    /* An open record hides those after it, so no answer can continue the process too early. */
    void *gate = BASIC ? bpf_ringbuf_reserve(&escapes, sizeof(u64), 0) : NULL;

    repeat(MAX_PENDING_RETURNS, restore_return, pending);
    if (gate)
        bpf_ringbuf_discard(gate, BPF_RB_FORCE_WAKEUP);
}

SEC("uprobe" SLEEPABLE)
int on_escape(struct pt_regs *regs)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct thread *thread = thread_of(task);
    u64 now_ns = bpf_ktime_get_ns();

    if (!thread || !process_of(thread))
        thread = meet_thread(task);

    struct process *process = thread ? process_of(thread) : NULL;
    struct thread_view *view = thread ? view_of(thread) : NULL;

    if (!view)
        return 0;

    /* The kernel's list and not the frames: a call has no frame while its probes come or go. */
    struct pending_returns pending = {thread, BPF_CORE_READ(task, utask, return_instances),
                                      trampoline_address(), REGS_SP(regs)};

    if (pending.next)
        restore_returns(&pending);
    if (!process)
        return 0;
    ADD(process->hits[GUARD_FUNCTION], 1);
    ADD(process->hit_count, 1);
    for (u32 level = 0; level < MAX_NESTING && level < thread->depth; level++) {
        struct frame *frame = &thread->frames[level];

        if (frame->escape_ns)
            continue;
        frame->escape_ns = abandoned_ns(process, frame) ?: now_ns;
        if (frame->on_view && !process->bystander)
            view->escape_ns = frame->escape_ns;
    }
    return 0;
}
