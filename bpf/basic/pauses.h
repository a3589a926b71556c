/*
 * Stands in for holds. A program that may not sleep cannot wait, so it has the process stopped as
 * the probe ends, until the answer is there. Where a stop could do harm, the process runs on.
 */
#pragma once

#include "../discovery.h"
#include "../hold.h"

#define MAX_EXAMINED_THREADS 1024

struct thread_check {
    const struct process *process;
    struct list_head *head, *node;
    u64 registers_at; /* from the start of a task's stack */
};

/* Ends the loop at a thread whose system call a stop may fail, as it does epoll_wait. */
static long check_thread(u32 round, struct thread_check *check)
{
    struct task_struct *task =
        (void *)((u64)check->node - bpf_core_field_offset(struct task_struct, thread_node));
    struct pt_regs *regs = (void *)((u64)BPF_CORE_READ(task, stack) + check->registers_at);
    const struct process *process = check->process;
    u64 born_ns = BPF_CORE_READ(task, start_time);
    s32 call = 0;

    /* A library must survive its job's suspension, so its own threads try again. */
    bool is_the_librarys = process->init_entered_ns && born_ns > process->init_entered_ns &&
                           (!process->start_ns || born_ns < process->start_ns);

    (void)round;
    bpf_probe_read_kernel(&call, sizeof(call), &REGS_SYSCALL(regs));
    if (!is_the_librarys && (BPF_CORE_READ(task, __state) & TASK_INTERRUPTIBLE) &&
        call != SYSCALL_FUTEX && call != SYSCALL_CLOCK_NANOSLEEP)
        return STOP;
    check->node = BPF_CORE_READ(task, thread_node.next);
    return check->node == check->head ? STOP : GO_ON;
}

VERIFIED_ONCE int may_pause(const struct process *process)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct signal_struct *signal = BPF_CORE_READ(task, signal);
    struct thread_check check = {.process = process, .head = &signal->thread_head};
    u64 registers = bpf_task_pt_regs(task);

    if (!process || process->bystander || tracer.leaving || stop_would_be_noticed(task))
        return false;
    /* The copy is a number, with which the verifier allows arithmetic. */
    bpf_probe_read_kernel(&check.registers_at, sizeof(registers), &registers);
    check.registers_at -= (u64)BPF_CORE_READ(task, stack);
    check.node = BPF_CORE_READ(signal, thread_head.next);
    repeat(MAX_EXAMINED_THREADS, check_thread, &check);
    return check.node == check.head;
}

VERIFIED_ONCE int ask(struct thread *thread, enum event_kind kind, u64 address, u64 value,
                      u32 pause)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct pt_regs *regs = (struct pt_regs *)bpf_task_pt_regs(task);
    struct thread_view *view = thread ? view_of(thread) : NULL;
    struct stop stop = {pid_of(task), bpf_ktime_get_ns()};
    u8 owner = kind == EVENT_ESCAPE ? STOP_FOR_GUARDIAN : STOP_FOR_TRACER;
    struct event *event;

    if (!thread || !view || stop.pid == settings.tracer_pid)
        return 0;
    event = kind == EVENT_ESCAPE ? bpf_ringbuf_reserve(&escapes, sizeof(*event), 0)
                                 : bpf_ringbuf_reserve(&events, sizeof(*event), 0);
    if (!event) {
        ADD(tracer.lost_events, 1);
        return 0;
    }
    __builtin_memset(event, 0, sizeof(*event));
    event->kind = kind;
    event->pid = stop.pid;
    event->view = thread->view - 1;
    event->address = address;
    event->value = value;
    event->stop = stop;
    event->caller.pc = kind == EVENT_ESCAPE ? trampoline_address() : thread->stack_top[0];
    event->caller.sp = REGS_SP(regs) + CALL_PUSH_BYTES;
    event->caller.fp = REGS_FP(regs);
    event->ticket = kind == EVENT_ESCAPE ? 0 : ++view->held;
    if (pause && !bpf_map_update_elem(&stopped, &stop, &owner, BPF_ANY)) {
        event->stopped = true;
        bpf_send_signal(SIGSTOP);
    }
    bpf_ringbuf_submit(event, BPF_RB_FORCE_WAKEUP);
    return 0;
}

/* A walk's last frame needs its step only to tell whether it is a binding's. */
INLINE bool needs_step(const struct thread *thread, const struct process *process, u64 pc)
{
    return thread->stack.depth + 1 < settings.stack_depth ||
           role_of_code(process, pc) == CODE_WRAPPER;
}

/* Returns false, as the answer cannot have come yet. */
VERIFIED_ONCE int hold(struct thread *thread, enum event_kind kind, u64 address, u64 value)
{
    struct process *process = thread ? process_of(thread) : NULL;
    struct thread_view *view = thread ? view_of(thread) : NULL;
    bool pause, will_ask_again = kind != EVENT_INITIALIZED && kind != EVENT_DUMP;

    if (!thread || !view)
        return false;
    /* Whatever a stop may do here, the job would abort without it. */
    if (kind == EVENT_ESCAPE)
        return ask(thread, kind, address, value, true);
    if (kind == EVENT_UNWIND && !needs_step(thread, process, address))
        return false;
    if (kind == EVENT_UNWIND)
        thread->asked |= STACK_LOST;
    if (kind == EVENT_INITIALIZED && process && !process->init_entered_ns)
        process->init_entered_ns = frame_in_hand(thread)->start_ns;
    if (tracer.gone || tracer.unresponsive)
        return false;
    pause = !(thread->asked & TOO_LATE) && may_pause(process);
    if (pause && will_ask_again)
        thread->asked |= PAUSED;
    if (pause || !will_ask_again || kind == EVENT_STRANGER || view->held == view->released)
        ask(thread, kind, address, value, pause);
    return false;
}
