/*
 * Holds a thread in its probe while the tracer reads its memory or attaches more probes.
 *
 * The wait is inside the kernel, so the job sees no signal, and it ends by itself if the tracer
 * dies or does not answer.
 */
#pragma once

#include "threads.h"

/* The guardian answers these, whatever has become of the tracer. */
RING(escapes, 256 * 1024);

#define HOLDS_LOCK_PROBES bpf_core_field_exists(((struct uprobe_consumer *)0)->next)

#if BASIC
int hold(struct thread *thread, enum event_kind kind, u64 address, u64 value);
#else
struct waiting {
    struct thread_view *view;
    u64 deadline_ns;
    u64 stack;
    bool for_guardian;
};

/*
 * The tracer may be waiting for this very thread, or for a removal that is,
 * and then cannot answer.
 */
INLINE bool may_block_tracer(const struct waiting *waiting, u64 now_ns)
{
    u64 since_ns = READ_ONCE(tracer.attaching_since_ns);
    u64 began_ns = waiting->deadline_ns - tracer.hold_limit_ns;

    return (HOLDS_LOCK_PROBES || settings.classic_links) && since_ns && !waiting->for_guardian &&
           now_ns > (since_ns > began_ns ? since_ns : began_ns) + tracer.hold_limit_ns / 20;
}

static long wait_once(u32 round, struct waiting *waiting)
{
    u64 now_ns = bpf_ktime_get_ns();
    u8 byte;

    (void)round;
    if (READ_ONCE(waiting->view->released) == waiting->view->held ||
        (READ_ONCE(tracer.gone) && !waiting->for_guardian))
        return STOP;
    if (may_block_tracer(waiting, now_ns))
        return STOP;
    if (now_ns > waiting->deadline_ns) {
        tracer.unresponsive = true;
        return STOP;
    }
    /* BPF has no call to yield the CPU, but the page walk behind this helper does so. */
    for (int i = 0; i < 8; i++)
        bpf_copy_from_user_task(&byte, 1, (void *)waiting->stack, bpf_get_current_task_btf(), 0);
    return GO_ON;
}

/* Returns whether the tracer answered. */
VERIFIED_ONCE int hold(struct thread *thread, enum event_kind kind, u64 address, u64 value)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct pt_regs *regs = (struct pt_regs *)bpf_task_pt_regs(task);
    struct waiting waiting = {.view = thread ? view_of(thread) : NULL, .stack = REGS_SP(regs)};
    struct event *event;

    waiting.for_guardian = kind == EVENT_ESCAPE;
    if (!thread || !waiting.view || (!waiting.for_guardian && (tracer.gone || tracer.unresponsive)))
        return false;
    if (pid_of(task) == settings.tracer_pid) /* as it measures the cost of a hit */
        return false;
    event =
        bpf_ringbuf_reserve(waiting.for_guardian ? (void *)&escapes : &events, sizeof(*event), 0);
    if (!event) {
        ADD(tracer.lost_events, 1);
        return false;
    }
    *event = (struct event){.kind = kind, .view = thread->view - 1, .address = address};
    event->value = value;
    event->pid = pid_of(task);
    event->ticket = waiting.view->waiting_for = ++waiting.view->held;
    bpf_ringbuf_submit(event, BPF_RB_FORCE_WAKEUP);
    waiting.deadline_ns = bpf_ktime_get_ns() + tracer.hold_limit_ns;
    repeat(MAX_REPEATS, wait_once, &waiting);
    waiting.view->waiting_for = 0;
    return READ_ONCE(waiting.view->released) == waiting.view->held;
}
#endif
