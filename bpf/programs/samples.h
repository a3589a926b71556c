/*
 * Finds the time that ranks spend in calls that have no probes.
 *
 * A clock sample settles here if the thread is in the program's own code or in a probed call;
 * otherwise its stack goes to the tracer to be walked. A thread that is off its CPU gets no clock
 * samples, so its registers are left in its view for the tracer to sample.
 */
#pragma once

#include "bpf/calls/frames.h"
#include "bpf/core/python_frames.h"
#include "bpf/core/stack_copy.h"

RING(samples, 2 * 1024 * 1024);

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, u32);
    __type(value, struct sample);
} sample_buffer SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, u32);
    __type(value, struct python_walk);
} sample_walk SEC(".maps");

struct python_sampling {
    const struct python_layout *layout;
    struct python_walk *walk;
    struct python_sample *sample;
};

static long sample_python_frame(u32 round, struct python_sampling *sampling)
{
    struct python_walk *walk = sampling->walk;
    struct python_sample *sample = sampling->sample;
    u64 index = bounded(sample->depth, MAX_STACK_DEPTH);

    (void)round;
    if (!walk->frame || walk->failed || sample->depth >= MAX_STACK_DEPTH)
        return STOP;
    step_python_walk(sampling->layout, walk);
    if (!walk->code_address)
        return GO_ON;
    /* If a page is absent the id is wrong, but the tracer's attempt brings the page in. */
    identify_python_code(sampling->layout, walk);
    sample->frames[index].code_address = walk->code_address;
    sample->frames[index].code_id = walk->code.id;
    sample->frames[index].instruction = walk->instruction;
    sample->depth++;
    return GO_ON;
}

/* Not by the thread's own walk, which the clock may have interrupted. */
INLINE void sample_python(struct process *process, struct sample *sample)
{
    struct python_walk *walk = bpf_map_lookup_elem(&sample_walk, &(u32){0});
    struct python_sampling sampling = {&process->python, walk, &sample->python};
    u64 began_ns, cost_ns;

    sample->python.depth = 0;
    if (!walk || !process->has_python)
        return;
    began_ns = bpf_ktime_get_ns();
    walk->thread_id = own_thread_id();
    walk->sole_interpreter = 0;
    if (begin_python_walk(&process->python, walk))
        repeat(2 * MAX_STACK_DEPTH, sample_python_frame, &sampling);
    sample->python.is_whole = !walk->frame && !walk->failed;
    cost_ns = bpf_ktime_get_ns() - began_ns;
    process->python_sample_ns = (15 * process->python_sample_ns + cost_ns) / 16;
    ADD(process->switch_ns, cost_ns);
}

INLINE void copy_user_registers(struct user_registers *to, struct task_struct *task)
{
    struct pt_regs *regs = (struct pt_regs *)bpf_task_pt_regs(task);

    to->pc = REGS_PC(regs);
    to->sp = REGS_SP(regs);
    to->fp = REGS_FP(regs);
    to->link = REGS_LINK(regs);
}

/* The state of a thread of a sampled process, made if need be. */
INLINE struct thread *sampled_thread(struct task_struct *task)
{
    struct thread *thread = thread_of(task);
    struct process *process = thread ? process_of(thread) : NULL;
    struct member *member;
    u32 pid;

    if (process)
        return process->sampled ? thread : NULL;
    pid = pid_of(task);
    member = bpf_map_lookup_elem(&members, &pid);
    process = member ? process_in(member->slot) : NULL;
    if (!process || !process->sampled || (task->flags & PF_EXITING))
        return NULL;
    return enrol_thread(task, pid);
}

SEC("perf_event")
int on_clock(void *context)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct sample *sample = bpf_map_lookup_elem(&sample_buffer, &(u32){0});
    struct thread *thread = sampled_thread(task);
    struct process *process = thread ? process_of(thread) : NULL;
    struct thread_view *view = thread ? view_of(thread) : NULL;
    u64 bytes;

    (void)context;
    if (!process || !view || !sample)
        return 0;
    ADD(process->sample_count, 1);
    if (is_in_probed_call(process, view) || view->waiting_for || process->marks.paused)
        return 0;
    copy_user_registers(&sample->registers, task);
    sample->time_ns = bpf_ktime_get_ns();
    if (role_of_code(process, sample->registers.pc) == CODE_APPLICATION) {
        view->outside_ns = sample->time_ns;
        return 0;
    }
    sample->outside_ns = view->outside_ns;
    sample_python(process, sample);
    sample->view = thread->view - 1;
    sample->tracee_id = thread->tracee_id;
    bytes = offsetof(struct sample, stack) +
            copy_stack(sample->stack, sizeof(sample->stack), sample->registers.sp);
    if (!has_room_in_ring(samples_room, sample->tracee_id) ||
        bpf_ringbuf_output(&samples, sample, bounded(bytes, sizeof(*sample) + 1), BPF_RB_NO_WAKEUP))
        ADD(process->losses[LOSS_SAMPLES], 1);
    else
        count_in_ring(samples_room, sample->tracee_id, bytes);
    return 0;
}

INLINE void note_departure(struct thread_view *view, struct task_struct *task)
{
    copy_user_registers(&view->registers, task);
    READ_ONCE(view->departures) = (view->departures + 1) | 1;
}

SEC("tp_btf/sched_switch")
int on_switch(u64 *context)
{
    struct task_struct *leaving = (struct task_struct *)context[1];
    struct task_struct *arriving = (struct task_struct *)context[2];
    struct thread *thread = thread_of(leaving);
    struct thread_view *view = thread ? view_of(thread) : NULL;

    /* The tracer samples only when it is awake, so a wait for it would be seen every time. */
    if (view && (u32)arriving->tgid != tracer.tgid)
        note_departure(view, leaving);
    thread = thread_of(arriving);
    view = thread ? view_of(thread) : NULL;
    if (view)
        view->departures += view->departures & 1;
    return 0;
}

/* Run when sampling starts, for the threads that were asleep before that. */
SEC("iter/task")
int find_sleepers(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;
    struct thread *thread = task ? sampled_thread(task) : NULL;
    struct thread_view *view = thread ? view_of(thread) : NULL;

    if (view && !BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu))
        note_departure(view, task);
    else if (view)
        view->departures += view->departures & 1;
    return 0;
}
