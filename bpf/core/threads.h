/* Finds the process and the thread that a program is running for. */
#pragma once

#include "bpf/core/base.h"

#define MAX_NESTING 8
#define INLINE_REQUEST_BYTES 256
#define MAX_PID_LEVELS 8

/* What one call moved. */
struct traffic {
    u64 sent;
    u64 received; /* a capacity while flags has HANDLE_RECEIVES */
    u32 flags;    /* enum handle_flag */
};

/* A call in progress. */
struct frame {
    u64 sp, fp; /* as on entry */
    u64 return_address, place;
    u64 region;
    u64 start_ns, end_ns;
    union probe_cookie cookie;
    struct call_rule rule;
    u8 internal;   /* made by the library or a binding, not by the program */
    u8 inside_mpi; /* within another MPI call */
    u8 level;
    u8 on_view;
    u8 untimed;    /* its start or its end was not seen */
    u8 alone;      /* in a collective of one rank */
    u8 stack_lost; /* so it is walked at the exit */
    u16 probe_pc;  /* its low bits */
    u16 view;
    u32 request_count;
    u32 probe_ns;  /* what probes have added to the time between start_ns and end_ns */
    s32 dest;      /* as a world rank */
    s32 peer, tag; /* whom the call may have to wait for */
    u64 args[MAX_ARGUMENTS + 1]; /* by position; args[0] is 0, for the roles that it lacks */
    u64 freed;                   /* read on entry, since the call overwrites it */
    u64 known_type, type_bytes;  /* outlive the call, for the next one at this level */
    u64 comm_id;
    u32 handles_made;
    u32 sequence;       /* of a blocking collective; 0 if unknown */
    u32 completed;      /* requests among which its time is divided */
    u32 message_number; /* under --trace */
    struct traffic traffic;
    u8 requests[INLINE_REQUEST_BYTES + 8];
};

struct open_region {
    u64 id, outer;
    u64 start_ns, user_ns, system_ns;
};

struct thread {
    u32 view; /* its index plus 1 */
    u32 slot, tracee_id;
    u32 depth;
    u32 spill_chunks;
    u8 calls_mpi;
    u8 stack_lost; /* this probe's walk lacked a step, if BASIC */
    u8 unread;     /* reads that have failed in this probe, if BASIC */
    u64 stack_top[2 + MAX_ARGUMENTS - REGISTER_ARGUMENTS]; /* return address, then arguments */
    struct frame frames[MAX_NESTING];
    struct call_stack stack;
    u64 region; /* the innermost that it entered itself */
    u32 region_depth;
    struct open_region regions[MAX_REGION_DEPTH];
};

/* Some kernels give a task no more than 8 KiB in one piece, their own header included. */
_Static_assert(sizeof(struct thread) <= 8072, "too large for task storage");

TABLE(views, struct thread_view, MAX_THREADS);

struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, struct thread);
} threads SEC(".maps");

#define ARG(frame, role) ((frame)->args[(frame)->rule.position[role] & MAX_ARGUMENTS])
#define HAS(frame, role) ((frame)->rule.position[role] != 0)

/* The number of a struct pid in the tracer's namespace; 0 if it cannot be seen from there. */
VERIFIED_ONCE int visible_pid(u64 address)
{
    struct pid *pid = (struct pid *)address;
    u32 deepest = BPF_CORE_READ(pid, level);
    u64 numbers = address + bpf_core_field_offset(pid->numbers);

    for (u32 level = 0; level < MAX_PID_LEVELS && level <= deepest; level++) {
        struct upid *entry = (struct upid *)(numbers + level * bpf_core_type_size(struct upid));

        if (BPF_CORE_READ(entry, ns, ns.inum) == settings.pid_namespace)
            return BPF_CORE_READ(entry, nr);
    }
    return 0;
}

INLINE u32 pid_of(struct task_struct *task)
{
    return visible_pid((u64)BPF_CORE_READ(task, signal, pids[PIDTYPE_TGID]));
}

INLINE struct process *process_in(u32 slot)
{
    return bpf_map_lookup_elem(&processes, &slot);
}

INLINE struct thread_view *view_of(const struct thread *thread)
{
    u32 index = thread->view - 1;

    return bpf_map_lookup_elem(&views, &index);
}

INLINE struct frame *frame_at(struct thread *thread, u32 level)
{
    return &thread->frames[bounded(level, MAX_NESTING)];
}

/* Of the call that is being entered, or is returning. */
INLINE struct frame *frame_in_hand(struct thread *thread)
{
    return frame_at(thread, thread->depth);
}

INLINE u64 duration_of(const struct frame *frame)
{
    u64 elapsed_ns = frame->end_ns - frame->start_ns;

    return elapsed_ns > frame->probe_ns ? elapsed_ns - frame->probe_ns : 0;
}

/* For the cost of a hit that falls within the thread's open calls, and so is none of their time. */
INLINE void discount(struct thread *thread, u32 cost_ns)
{
    struct frame *frame = frame_at(thread, thread->depth - 1);
    u64 sum_ns = (u64)frame->probe_ns + cost_ns;

    if (thread->depth)
        frame->probe_ns = sum_ns >> 32 ? ~0U : sum_ns;
}

/* Tells the governor of what makes a call cost more than a plain entry and exit. */
INLINE void charge(struct process *process, u32 function, u32 cost_ns)
{
    ADD(process->extra_ns[bounded(function, MAX_FUNCTIONS)], cost_ns);
    process->has_extra_cost = true;
}

INLINE void charge_since(struct process *process, const struct frame *frame, u64 began_ns)
{
    charge(process, frame->cookie.function, bpf_ktime_get_ns() - began_ns);
}

struct view_search {
    u32 tid, found;
};

static long try_view(u32 index, struct view_search *search)
{
    struct thread_view *view = bpf_map_lookup_elem(&views, &index);

    if (!view || view->tid || __sync_val_compare_and_swap(&view->tid, 0, search->tid))
        return GO_ON;
    search->found = index + 1;
    return STOP;
}

/* Takes the lowest free view, so that user space has few to scan. */
VERIFIED_ONCE int take_view(u32 tid)
{
    struct view_search search = {.tid = tid};

    repeat(MAX_THREADS, try_view, &search);
    for (int attempt = 0; attempt < 8 && tracer.views_used < search.found; attempt++) {
        u32 used = READ_ONCE(tracer.views_used);

        if (used < search.found)
            __sync_val_compare_and_swap(&tracer.views_used, used, search.found);
    }
    return search.found;
}

INLINE struct thread *thread_of(struct task_struct *task)
{
    return bpf_task_storage_get(&threads, task, NULL, 0);
}

/* Inline, as the deepest chains of calls leave no room for one more. */
INLINE void note_unread(void)
{
    struct thread *thread = thread_of(bpf_get_current_task_btf());

    if (thread && thread->unread < 255)
        thread->unread++;
}

INLINE bool has_unread(void)
{
    struct thread *thread = BASIC ? thread_of(bpf_get_current_task_btf()) : NULL;

    return thread && thread->unread;
}

/* The thread's process, if it is still the one that the thread was bound to. */
INLINE struct process *process_of(const struct thread *thread)
{
    struct process *process = process_in(thread->slot);

    return process && thread->tracee_id && process->tracee_id == thread->tracee_id ? process : NULL;
}

/* Gives the task a state and a view, bound to its process's slot if that has one. */
INLINE struct thread *enrol_thread(struct task_struct *task, u32 pid)
{
    struct member *member = bpf_map_lookup_elem(&members, &pid);
    u32 slot = member ? member->slot : NO_SLOT;
    struct process *process = process_in(slot);
    struct thread *thread =
        bpf_task_storage_get(&threads, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
    struct thread_view *view;

    if (thread && !thread->view)
        thread->view = take_view(visible_pid((u64)BPF_CORE_READ(task, thread_pid)));
    view = thread ? view_of(thread) : NULL;
    if (!view) {
        if (process)
            ADD(process->losses[LOSS_THREADS], 1);
        return NULL;
    }
    if (process && thread->tracee_id != process->tracee_id) {
        thread->slot = slot;
        thread->tracee_id = process->tracee_id;
        thread->depth = 0;
        thread->region = thread->region_depth = 0;
        thread->calls_mpi = false;
        for (int level = 0; level < MAX_NESTING; level++)
            thread->frames[level].known_type = 0;
        view->function = 0;
        view->outside_ns = view->mpi_ns = view->calls = view->inside_since_ns = view->unpaid_ns = 0;
        view->departures &= ~1U;
        view->tracee_id = process->tracee_id;
    }
    return thread;
}

/* As enrol_thread, for the current task. Returns whether its process has a slot. */
VERIFIED_ONCE int meet_thread(void)
{
    struct task_struct *task = bpf_get_current_task_btf();
    u32 pid = pid_of(task);
    struct thread *thread = bpf_map_lookup_elem(&members, &pid) ? enrol_thread(task, pid) : NULL;

    if (pid == settings.tracer_pid) /* as it measures the cost of a hit */
        tracer.tgid = task->tgid;
    return thread && process_of(thread);
}

VERIFIED_ONCE int role_of_code(const struct process *process, u64 address)
{
    if (!process)
        return CODE_OTHER;
    for (u32 i = 0; i < MAX_CODE_RANGES && i < process->range_count; i++) {
        if (address >= process->ranges[i].start && address < process->ranges[i].end)
            return process->ranges[i].role;
    }
    return CODE_OTHER;
}
