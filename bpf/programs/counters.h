/*
 * Shares out each CPU's perf events among the threads, calls and regions that ran on it.
 *
 * What an event has counted since its last reading goes to whatever the thread has been doing.
 * So it is read just before that changes: on a switch, and on each probe. Events per CPU cover a
 * new thread from its first instruction, and their number does not grow with the threads.
 *
 * A sleepable program cannot read perf events, so read_counters is a program of its own on the same
 * probes. It is attached last, and the kernel runs the newest program of a probe first.
 */
#pragma once

#include "bpf/core/regions.h"

#define FIRST_TICKS_NS 20000000
/* What a switch costs outside the time that the program can measure. */
#define SWITCH_OVERHEAD_NS 100

struct {
    __uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
    __uint(max_entries, 1); /* sized by the loader */
    __type(key, u32);       /* the CPU times the number of events, plus the event */
    __type(value, u32);
} counter_events SEC(".maps");

struct readings {
    u64 task; /* since whose arrival the readings have been kept up; 0 if it is not traced */
    struct bpf_perf_event_value last[MAX_COUNTER_EVENTS];
    u64 unbooked[MAX_COUNTER_EVENTS];
};

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, u32);
    __type(value, struct readings);
} counter_readings SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, u32);
    __type(value, u64);
} others_switch_ns SEC(".maps");

/* By function and region; either is 0 outside all. Sized by the loader. */
HASH(counts, struct place_key, struct counts, 1);

INLINE struct readings *own_readings(void)
{
    return bpf_map_lookup_elem(&counter_readings, &(u32){0});
}

INLINE bool is_event(u32 event)
{
    return event < MAX_COUNTER_EVENTS && event < settings.counter_events;
}

INLINE u32 key_of_event(u32 event)
{
    return bpf_get_smp_processor_id() * settings.counter_events + event;
}

/* A switch may have come since before was read, and taken these counts itself. */
INLINE bool take_count(struct readings *readings, u64 index, u64 before, u64 now)
{
    if (now == before ||
        __sync_val_compare_and_swap(&readings->last[index].counter, before, now) != before)
        return false;
    ADD(readings->unbooked[index], now - before);
    return true;
}

/* Returns whether the event has counted anything. */
VERIFIED_ONCE int read_count(struct readings *readings, u32 event)
{
    u64 index = bounded(event, MAX_COUNTER_EVENTS), before, now;

    if (!readings)
        return false;
    before = READ_ONCE(readings->last[index].counter);
    now = bpf_perf_event_read(&counter_events, key_of_event(event));
    return (s64)now >= 0 && take_count(readings, index, before, now);
}

INLINE bool read_value(u32 event, struct bpf_perf_event_value *value)
{
    if (!settings.counters_pinned)
        return !bpf_perf_event_read_value(&counter_events, key_of_event(event), value,
                                          sizeof(*value));
    *value = (struct bpf_perf_event_value){
        .counter = bpf_perf_event_read(&counter_events, key_of_event(event))};
    return (s64)value->counter >= 0;
}

/* Also for how long the event was counted. With no process, it forgets all that came before. */
VERIFIED_ONCE int read_count_and_times(struct readings *readings, u32 event,
                                       struct process *process)
{
    u64 index = bounded(event, MAX_COUNTER_EVENTS);
    struct bpf_perf_event_value now, *last;
    u64 before, enabled_ns, running_ns;

    if (!readings)
        return 0;
    last = &readings->last[index];
    before = READ_ONCE(last->counter);
    if (!read_value(event, &now)) {
        if (process)
            process->counted.failed |= 1U << index;
        return 0;
    }
    take_count(readings, index, before, now.counter);
    if (!process)
        readings->unbooked[index] = 0;
    enabled_ns = now.enabled - last->enabled;
    running_ns = now.running - last->running;
    if ((s64)enabled_ns < 0)
        return 0;
    last->enabled = now.enabled;
    last->running = now.running;
    if (process && index == 0)
        ADD(process->counted.enabled_ns, enabled_ns);
    if (process && running_ns < enabled_ns)
        ADD(process->counted.missed_ns[index], enabled_ns - running_ns);
    return 0;
}

/* The task's process if that is being measured. A thread that met no probe has no state. */
INLINE struct process *counted_process(struct task_struct *task, const struct thread *thread)
{
    struct process *process = thread ? process_of(thread) : NULL;

    if (!process) {
        u32 pid = pid_of(task);
        struct member *member = bpf_map_lookup_elem(&members, &pid);

        process = member ? process_in(member->slot) : NULL;
    }
    return process && (!process->frozen || process->counts_unsplit) ? process : NULL;
}

/* Accounts what has been read to what the current task is doing. */
VERIFIED_ONCE int account_counts(struct readings *readings)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct thread *thread = thread_of(task);
    struct process *process = counted_process(task, thread);
    struct place_key key = {0};
    struct counts *sums;
    bool is_split;

    if (!process || !readings)
        return false;
    key.tracee_id = process->tracee_id;
    is_split = !process->counts_unsplit;
    key.place = is_split && !process->marks.cut_ns ? process->marks.main_region : 0;
    if (is_split && thread && thread->tracee_id == key.tracee_id) {
        struct thread_view *view = view_of(thread);

        key.place = region_of(thread, process);
        if (view && is_in_probed_call(process, view))
            key.function = view->function;
    }
    sums = find_or_add(&counts, &key);
    if (!sums)
        ADD(process->losses[LOSS_COUNTER_TABLE], 1);
    for (u32 event = 0; is_event(event); event++) {
        u64 count = __sync_lock_test_and_set(&readings->unbooked[event], 0);

        if (sums)
            ADD(sums->value[event], count);
    }
    return true;
}

/* As with perf stat, the teardown of an exiting thread is not counted. */
INLINE bool is_exiting(const struct task_struct *task)
{
    return task->flags & PF_EXITING;
}

/* A thread that was running as the tracer came had none, until its first tick. */
INLINE bool should_have_seen_arrival(const struct process *process)
{
    return process->began_init ||
           (process->start_ns && bpf_ktime_get_ns() > process->start_ns + FIRST_TICKS_NS);
}

/* Accounts all that the current task has caused. Returns false if it is not being measured. */
VERIFIED_ONCE int settle_counts(void)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct process *process = counted_process(task, thread_of(task));
    struct readings *readings = own_readings();

    if (!process || !readings || tracer.counters_stopped)
        return false;
    if (readings->task != (u64)task) {
        /* The kernel did not show its arrival, so its counts are mixed with those of other tasks.
         */
        if (!is_exiting(task) && should_have_seen_arrival(process))
            ADD(process->losses[LOSS_COUNTERS], 1);
        process = NULL;
    }
    for (u32 event = 0; is_event(event); event++)
        read_count_and_times(readings, event, process);
    readings->task = (u64)task;
    return account_counts(readings);
}

/* A thread can be switched out between the start of its exit and this, and is settled then. */
INLINE void settle_last_counts(void)
{
    struct readings *readings = own_readings();

    settle_counts();
    if (readings)
        readings->task = 0;
}

SEC("uprobe")
int read_counters(void *context)
{
    struct readings *readings = own_readings();
    int any_counted = 0;

    (void)context;
    if (tracer.counters_stopped)
        return 0;
    if (!readings || readings->task != (u64)bpf_get_current_task_btf()) {
        settle_counts();
        return 0;
    }
    /* The times can wait for the next switch or tick, and most software events are rare. */
    for (u32 event = 0; is_event(event); event++)
        any_counted |= read_count(readings, event);
    if (any_counted)
        account_counts(readings);
    return 0;
}

/* For threads that neither switch nor meet a probe. */
SEC("perf_event")
int on_counter_tick(void *context)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct process *process = counted_process(task, thread_of(task));

    (void)context;
    if (process && !is_exiting(task)) {
        ADD(process->counted.ticks, 1);
        settle_counts();
    }
    return 0;
}

INLINE void read_at_switch(struct readings *readings, struct task_struct *leaving,
                           struct task_struct *arriving)
{
    bool is_fresh = (readings->task == (u64)leaving || !is_exiting(leaving)) && settle_counts();

    readings->task = 0;
    if (is_exiting(arriving) || !counted_process(arriving, thread_of(arriving)))
        return;
    if (!is_fresh) {
        for (u32 event = 0; is_event(event); event++)
            read_count_and_times(readings, event, NULL);
    }
    readings->task = (u64)arriving;
}

/* The governor learns what this costs: for a traced process, or else for the CPU's other work. */
SEC("tp_btf/sched_switch")
int on_counter_switch(u64 *context)
{
    struct task_struct *leaving = (struct task_struct *)context[1];
    struct task_struct *arriving = (struct task_struct *)context[2];
    struct readings *readings = own_readings();
    u64 *others_ns = bpf_map_lookup_elem(&others_switch_ns, &(u32){0});
    u64 began_ns = bpf_ktime_get_ns(), cost_ns;
    struct task_struct *payer;
    struct process *process;

    if (!readings || !others_ns)
        return 0;
    payer = readings->task == (u64)leaving ? leaving : arriving;
    read_at_switch(readings, leaving, arriving);
    process = payer == leaving || readings->task ? counted_process(payer, thread_of(payer)) : NULL;
    cost_ns = bpf_ktime_get_ns() - began_ns + SWITCH_OVERHEAD_NS;
    if (process)
        ADD(process->switch_ns, cost_ns);
    /* The governor keeps no budget for a process that its agent records. */
    if (!process || process->counts_unsplit)
        *others_ns += cost_ns;
    return 0;
}
