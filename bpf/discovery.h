/*
 * Follows the traced command's descendants, and notices when one maps an MPI library.
 *
 * No probe can hold a process that has not reached one, so this is the one place where the job is
 * stopped by a signal: until the tracer has seen the file, and probed it if it is MPI. The guardian
 * process continues whoever is in the stopped map if the tracer dies.
 */
#pragma once

#include "threads.h"

HASH(stopped, struct stop, u8, 4096);
HASH(plain_files, struct file_key, u8, 16384); /* known not to be MPI */

struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 1); /* sized by the loader, under watch_all */
    __type(key, struct file_key);
    __type(value, u32); /* enum file_verdict */
} judged_files SEC(".maps");

#define MAX_FILE_BACKLOG_BYTES (64 * 1024ULL)

INLINE bool same_bytes(const char *left, const char *right, u32 count)
{
    u8 differences = 0;

    for (u32 i = 0; i < count; i++)
        differences |= left[i] ^ right[i];
    return !differences;
}

#define STARTS_WITH(text, prefix) same_bytes(text, prefix, sizeof(prefix) - 1)
#define EQUALS(text, literal) same_bytes(text, literal, sizeof(literal))

/* As su, nsenter and interactive shells do, to stop themselves too or to print a message. */
INLINE bool waits_for_stops(struct task_struct *parent)
{
    struct pt_regs *regs = (struct pt_regs *)bpf_task_pt_regs(parent);

    return (REGS_SYSCALL(regs) == SYSCALL_WAIT4 && (REGS_SYSCALL_ARG3(regs) & WUNTRACED)) ||
           (REGS_SYSCALL(regs) == SYSCALL_WAITID && (REGS_SYSCALL_ARG4(regs) & WUNTRACED));
}

#define HANDLER(task, signal) ((u64)BPF_CORE_READ(task, sighand, action[(signal)-1].sa.sa_handler))

/* Whether the task, its parent or a debugger would act on a stop, or on the SIGCONT after it. */
INLINE bool stop_would_be_noticed(struct task_struct *task)
{
    struct task_struct *parent = task->real_parent;
    char name[16] = {0};

    if (task->ptrace || (task->blocked.sig[0] >> (SIGCONT - 1) & 1) ||
        HANDLER(task, SIGCONT) > SIG_IGN)
        return true;
    /* A shell with job control ignores this signal, and resets it for its children. */
    if (HANDLER(parent, SIGTTOU) == SIG_IGN && HANDLER(task, SIGTTOU) != SIG_IGN &&
        BPF_CORE_READ(task, signal, tty))
        return true;
    /* These may learn of it by SIGCHLD, or may not have begun to wait yet. */
    BPF_CORE_READ_STR_INTO(&name, parent, comm);
    /* perf takes any SIGCHLD that comes before its wait for the end of its command. */
    if (EQUALS(name, "perf") &&
        REGS_SYSCALL((struct pt_regs *)bpf_task_pt_regs(parent)) != SYSCALL_WAIT4)
        return true;
    return waits_for_stops(parent) || EQUALS(name, "su") || EQUALS(name, "sudo") ||
           EQUALS(name, "runuser") || EQUALS(name, "nsenter");
}

#define STOP_WHATEVER_COMES 2 /* for a process that may die otherwise */

VERIFIED_ONCE int announce(struct event *event, u32 stop)
{
    struct event *queued;

    if (!event || tracer.gone)
        return 0;
    if (stop != STOP_WHATEVER_COMES)
        stop = stop && !tracer.unresponsive && !tracer.leaving &&
               !stop_would_be_noticed(bpf_get_current_task_btf());
    queued = bpf_ringbuf_reserve(&events, sizeof(*queued), 0);
    if (!queued) {
        ADD(tracer.lost_events, 1);
        return 0;
    }
    *queued = *event;
    struct stop key = {event->pid, bpf_ktime_get_ns()};

    if (stop && !bpf_map_update_elem(&stopped, &key, &(u8){0}, BPF_ANY)) {
        queued->stop = key;
        queued->stopped = true;
        bpf_send_signal(SIGSTOP);
    }
    bpf_ringbuf_submit(queued, BPF_RB_FORCE_WAKEUP);
    return 0;
}

/* Any process may be the one here, so nothing but a likely name has it stopped. */
INLINE void notice_anyones_code(struct event *event, struct inode *inode, bool may_stop)
{
    bool likely = STARTS_WITH(event->name, LIKELY_MPI_NAME);
    u32 *paused = likely ? &tracer.files_paused[1] : &tracer.files_paused[0];
    u32 *verdict;

    /* A verdict outlives jobs, and a file may be rewritten in place between them. */
    event->file.generation += BPF_CORE_READ(inode, i_size);
    verdict = bpf_map_lookup_elem(&judged_files, &event->file);
    if (verdict ? *verdict != FILE_MPI : *paused)
        return;
    if (!verdict && bpf_ringbuf_query(&events, BPF_RB_AVAIL_DATA) > MAX_FILE_BACKLOG_BYTES
                                                                        << likely)
        *paused = true;
    announce(event, likely && may_stop);
}

INLINE bool is_child_of_rank(struct task_struct *task)
{
    u32 parent = pid_of(BPF_CORE_READ(task, real_parent));
    struct member *member = bpf_map_lookup_elem(&members, &parent);
    struct process *process = member ? process_in(member->slot) : NULL;

    return process && member->in_job && !process->without_mpi;
}

INLINE void notice_code(struct task_struct *task, u32 pid, struct file *file, bool is_library)
{
    struct event event = {.kind = EVENT_MAPPED, .pid = pid};
    struct inode *inode = BPF_CORE_READ(file, f_inode);

    if (!inode)
        return;
    event.file.inode = BPF_CORE_READ(inode, i_ino);
    event.file.generation = BPF_CORE_READ(inode, i_generation);
    event.file.device = BPF_CORE_READ(inode, i_sb, s_dev);
    if (bpf_map_lookup_elem(&plain_files, &event.file))
        return;
    bpf_probe_read_kernel_str(event.name, sizeof(event.name),
                              BPF_CORE_READ(file, f_path.dentry, d_name.name));
    if (settings.watch_all) {
        notice_anyones_code(&event, inode, is_library);
        return;
    }
    /* A stop can fail a system call of another thread or of the parent, so that takes a likely
     * name. */
    announce(&event, (BPF_CORE_READ(task, signal, nr_threads) == 1 && !is_child_of_rank(task)) ||
                         STARTS_WITH(event.name, LIKELY_MPI_NAME));
}

/* Fires at the end of mmap, and unlike a system-call tracepoint it slows no other system call. */
SEC("tp_btf/mmap_lock_released")
int on_mmap(void *context)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct pt_regs *regs = (struct pt_regs *)bpf_task_pt_regs(task);
    struct file *file = NULL;
    struct process *process;
    struct fdtable *files;
    struct member *member;
    u32 pid, fd;

    (void)context;
    if (!task->mm || REGS_SYSCALL(regs) != SYSCALL_MMAP || !(REGS_SYSCALL_ARG3(regs) & PROT_EXEC))
        return 0;
    pid = pid_of(task);
    member = bpf_map_lookup_elem(&members, &pid);
    files = BPF_CORE_READ(task, files, fdt);
    fd = REGS_SYSCALL_ARG5(regs);
    if (!(member || (settings.watch_all && pid)) || fd >= BPF_CORE_READ(files, max_fds))
        return 0;
    process = member ? process_in(member->slot) : NULL;
    if (process)
        process->needs_look = true;
    if ((settings.watch_all || (member && member->in_job)) && (!process || process->without_mpi)) {
        bpf_probe_read_kernel(&file, sizeof(file), BPF_CORE_READ(files, fd) + fd);
        notice_code(task, pid, file, true);
    }
    return 0;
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
        announce(&(struct event){.kind = EVENT_MAPPED, .pid = child_pid}, false);
    }
    return 0;
}

SEC("tp_btf/sched_process_exec")
int on_exec(u64 *context)
{
    struct task_struct *task = (struct task_struct *)context[0];
    struct linux_binprm *program = (struct linux_binprm *)context[2];
    struct event event = {.pid = pid_of(task)};
    struct member *member = bpf_map_lookup_elem(&members, &event.pid);
    struct thread *thread = thread_of(task);
    struct process *process = member ? process_in(member->slot) : NULL;

    if (thread) {
        thread->serial = 0;
        thread->refused = false;
    }
    if (!member && tracer.watch_daemons) {
        BPF_CORE_READ_STR_INTO(&event.name, task, real_parent, comm);
        event.kind = EVENT_FOREIGN_EXEC;
        if (EQUALS(event.name, "slurmstepd"))
            announce(&event, true);
    }
    if (!member && !(settings.watch_all && event.pid))
        return 0;
    if (process && process->without_mpi) {
        if (!process->start_ns)
            process->start_ns = bpf_ktime_get_ns();
        event.kind = EVENT_REPLACED;
        return announce(&event, true);
    }
    if (member && process) {
        process->exit_ns = bpf_ktime_get_ns();
        member->slot = NO_SLOT;
        event.kind = EVENT_REPLACED;
        announce(&event, false);
    }
    if (settings.watch_all || (member && member->in_job))
        notice_code(task, event.pid, BPF_CORE_READ(program, file), false);
    return 0;
}
