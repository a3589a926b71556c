/*
 * Holds a thread in its probe while the tracer reads its memory or attaches more probes.
 *
 * The wait is inside the kernel, so the job sees no signal, and it ends by itself if the tracer
 * dies or does not answer.
 */
#pragma once

#include "bpf/core/threads.h"

#define CLOCK_READS_PER_ROUND 64
#define ROUNDS_PER_YIELD 64

#define HOLDS_LOCK_PROBES bpf_core_field_exists(((struct uprobe_consumer *)0)->next)

INLINE struct event *reserve_event(struct process *process)
{
    u32 id = process->tracee_id;
    struct event *event = NULL;

    if (has_room_in_ring(events_room, id))
        event = bpf_ringbuf_reserve(&events, sizeof(*event), 0);
    if (!event) {
        ADD(process->losses[LOSS_EVENTS], 1);
        ADD(tracer.lost_holds, 1);
        return NULL;
    }
    count_in_ring(events_room, id, sizeof(*event));
    *event = (struct event){.tracee_id = id};
    return event;
}

#if BASIC
int hold(struct thread *thread, enum event_kind kind, u64 address, u64 value);
#else
struct waiting {
    struct thread_view *view;
    u64 began_ns;
    u64 stack;
    u32 account;
};

/* An attach may be waiting for a lock that this very thread has, and then cannot answer. */
INLINE bool may_block_tracer(const struct waiting *waiting, u64 now_ns)
{
    u64 since_ns = READ_ONCE(tracer.attaching_since_ns), began_ns = waiting->began_ns;

    return since_ns &&
           now_ns > (since_ns > began_ns ? since_ns : began_ns) + tracer.hold_limit_ns / 20;
}

/*
 * BPF has no call to yield the CPU, but the page walk behind this helper does so. It takes the
 * process's memory lock, for which every attach to the library waits, so it is not made each round.
 */
INLINE void yield(const struct waiting *waiting)
{
    u8 byte;

    bpf_copy_from_user_task(&byte, 1, (void *)waiting->stack, bpf_get_current_task_btf(), 0);
}

static long wait_once(u32 round, struct waiting *waiting)
{
    u64 now_ns = 0;

    for (int i = 0; i < CLOCK_READS_PER_ROUND; i++)
        now_ns = bpf_ktime_get_ns();
    if (READ_ONCE(waiting->view->released) == waiting->view->held || READ_ONCE(tracer.gone) ||
        may_block_tracer(waiting, now_ns))
        return STOP;
    if (now_ns > waiting->began_ns + tracer.hold_limit_ns) {
        tracer.unanswered[bounded(waiting->account, MAX_ACCOUNTS)] = true;
        return STOP;
    }
    if (round % ROUNDS_PER_YIELD == 0)
        yield(waiting);
    return GO_ON;
}

/* Returns whether the tracer answered. */
VERIFIED_ONCE int hold(struct thread *thread, enum event_kind kind, u64 address, u64 value)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct pt_regs *regs = (struct pt_regs *)bpf_task_pt_regs(task);
    struct waiting waiting = {.view = thread ? view_of(thread) : NULL, .stack = REGS_SP(regs)};
    struct process *process = thread ? process_of(thread) : NULL;
    bool can_recur = kind >= FIRST_RECURRING_EVENT;
    struct event *event;
    u64 preemptions;

    if (!thread || !process || !waiting.view || tracer.gone ||
        (can_recur && process->refuses_holds))
        return false;
    /* A user's own flood can be why their hold timed out. */
    waiting.account = settings.user_share ? process->tracee_id % MAX_ACCOUNTS : 0;
    event =
        tracer.unanswered[bounded(waiting.account, MAX_ACCOUNTS)] ? NULL : reserve_event(process);
    if (!event)
        return false;
    event->kind = kind;
    event->view = thread->view - 1;
    event->address = address;
    event->value = value;
    event->pid = pid_of(task);
    event->ticket = waiting.view->waiting_for = ++waiting.view->held;
    waiting.view->held_since_ns = waiting.began_ns = bpf_ktime_get_ns();
    preemptions = BPF_CORE_READ(task, nivcsw);
    bpf_ringbuf_submit(event, BPF_RB_FORCE_WAKEUP);
    repeat(MAX_REPEATS, wait_once, &waiting);
    waiting.view->waiting_for = 0;
    ADD(process->usage.held_switches, BPF_CORE_READ(task, nivcsw) - preemptions);
    ADD(*(can_recur                   ? &process->held_ns
          : kind == EVENT_INITIALIZED ? &process->delay_ns
                                      : &process->waited_ns),
        bpf_ktime_get_ns() - waiting.began_ns);
    return READ_ONCE(waiting.view->released) == waiting.view->held;
}
#endif

/* Has the tracer take in any code that the process has mapped since the last rescan. */
INLINE void await_rescan(struct thread *thread, struct process *process, enum event_kind kind)
{
    u64 code_pages = bpf_get_current_task_btf()->mm->exec_vm;

    if (code_pages == process->code_pages && !process->has_called_loader && kind == EVENT_RESCAN)
        return;
    process->has_called_loader = false;
    if (!hold(thread, kind, 0, 0))
        process->needs_rescan = true;
    process->code_pages = code_pages;
}
