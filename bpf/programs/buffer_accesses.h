/* Tells the tracer of watchpoint hits, frees and unmappings, each with a copy of the stack. */
#pragma once

#include "bpf/calls/frames.h"
#include "bpf/core/stack_copy.h"

#define LARGEST_PAGE_BYTES 65536

/* A glibc heap block follows a word that holds its chunk's size and three flags. */
#define CHUNK_FLAGS 7ULL
#define CHUNK_IS_MAPPED 2

INLINE struct process *checked_process(struct task_struct *task)
{
    u32 pid = pid_of(task);
    struct member *member = bpf_map_lookup_elem(&members, &pid);
    struct process *process = member ? process_in(member->slot) : NULL;

    return process && checks_buffers(process) && !process->frozen && !tracer.gone ? process : NULL;
}

/* What a thread does in there is the library's doing, user-defined operations included. */
INLINE bool is_inside_mpi(struct task_struct *task, const struct process *process)
{
    struct thread *thread = thread_of(task);
    const struct frame *frame;

    if (!thread || !thread->depth)
        return false;
    frame = frame_at(thread, thread->depth - 1);
    return (frame->inside_mpi || is_mpi_call(frame)) &&
           REGS_SP((struct pt_regs *)bpf_task_pt_regs(task)) <= frame->sp &&
           process->cut_ns[frame->cookie.function % MAX_FUNCTIONS] <= frame->start_ns;
}

INLINE void count_hit(struct process *process)
{
    ADD(process->hits[NO_FUNCTION], 1);
    ADD(process->hit_count, 1);
}

VERIFIED_ONCE int note_access(struct process *process, enum note_kind kind, u64 address, u64 bytes,
                              u32 stores_only)
{
    struct pt_regs *regs = (struct pt_regs *)bpf_task_pt_regs(bpf_get_current_task_btf());
    u64 arguments[REGISTER_ARGUMENTS];
    struct access_note *note;

    if (!process)
        return false;
    /* The rest of the ring is kept for the events whose loss would cost more. */
    note = ring_is_fuller_than(6) ? NULL : bpf_ringbuf_reserve(&events, sizeof(*note), 0);
    if (!note) {
        ADD(process->losses[LOSS_BUFFER_ACCESSES], 1);
        return false;
    }
    begin_note(&note->note, process, kind);
    copy_register_arguments(arguments, regs);
    note->address = address;
    note->bytes = bytes;
    note->arguments[0] = arguments[0];
    note->arguments[1] = arguments[1];
    note->stores_only = stores_only;
    note->stack_bytes = copy_stack(note->stack, sizeof(note->stack), note->note.sp);
    send_note(note, false);
    return true;
}

INLINE void note_storm(const struct process *process)
{
    struct note *note = bpf_ringbuf_reserve(&events, sizeof(*note), 0);

    if (note) {
        begin_note(note, process, NOTE_STORM);
        send_note(note, true);
    }
}

/* Tells hits apart by instruction and, for a leaf function such as memcpy, by its caller. */
INLINE u64 culprit_of(struct task_struct *task)
{
    struct pt_regs *regs = (struct pt_regs *)bpf_task_pt_regs(task);
    u64 top = 0;

    bpf_probe_read_user(&top, sizeof(top), (void *)REGS_SP(regs));
    return hash_step(hash_step(hash_step(0, REGS_PC(regs)), REGS_SP(regs)), top ^ REGS_LINK(regs));
}

INLINE struct armed_word *armed_word_at(struct process *process, u64 address)
{
    for (int i = 0; i < WATCHPOINTS; i++) {
        if (process->buffers.words[i].address == address)
            return &process->buffers.words[i];
    }
    return NULL;
}

/* As struct bpf_perf_event_data, whose header clashes with the declarations in vmlinux/. */
struct perf_context {
    u64 registers[USER_REGISTER_WORDS];
    u64 sample_period, address;
};

SEC("?perf_event")
int on_watchpoint(struct perf_context *context)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct process *process = checked_process(task);
    u64 address = context->address, culprit;
    struct armed_word *word = process ? armed_word_at(process, address) : NULL;

    if (!word)
        return 0;
    count_hit(process);
    if (!word->for_program && ++word->hits % STORM_HITS == 0)
        note_storm(process);
    if (is_inside_mpi(task, process))
        return 0;
    culprit = culprit_of(task);
    if (!word->for_program && word->last_origin == culprit)
        return 0;
    word->last_origin = culprit;
    if (note_access(process, NOTE_ACCESS, address, word->bytes, word->stores_only) && word->signal)
        bpf_send_signal_thread(word->signal);
    return 0;
}

VERIFIED_ONCE int note_release(struct process *process, enum note_kind kind, u64 start, u64 bytes)
{
    /* Whole pages are unmapped. The tracer knows their size, and is exact. */
    u64 end = start + bytes + (kind == NOTE_UNMAP ? LARGEST_PAGE_BYTES : 0);

    if (!process || is_inside_mpi(bpf_get_current_task_btf(), process))
        return 0;
    if (filter_lags(process))
        return note_access(process, kind, start, bytes, false);
    for (u32 i = 0; i < FILTER_SPANS && i < process->buffers.span_count; i++) {
        if (start < process->buffers.spans[i].end && process->buffers.spans[i].start < end)
            return note_access(process, kind, start, bytes, false);
    }
    return 0;
}

/* On free and realloc. The cookie's function says whether they are glibc's. */
SEC("?uprobe")
int on_free(struct pt_regs *regs)
{
    union probe_cookie cookie = {.value = bpf_get_attach_cookie(regs)};
    struct process *process = checked_process(bpf_get_current_task_btf());
    u64 arguments[REGISTER_ARGUMENTS], header = 0, bytes = 1;

    if (!process)
        return 0;
    count_hit(process);
    copy_register_arguments(arguments, regs);
    if (!anything_is_pending(process) || !arguments[0])
        return 0;
    if (cookie.function)
        bpf_probe_read_user(&header, sizeof(header), (void *)(arguments[0] - sizeof(header)));
    if (header > 2 * sizeof(header) + CHUNK_FLAGS)
        bytes = (header & ~CHUNK_FLAGS) - (header & CHUNK_IS_MAPPED ? 2 : 1) * sizeof(header);
    note_release(process, NOTE_FREE, arguments[0], bytes);
    return 0;
}

/* Not a uprobe: Open MPI and UCX overwrite the first instructions of libc's munmap. */
SEC("?tp_btf/sys_enter")
int on_unmap(u64 *context)
{
    u64 arguments[REGISTER_ARGUMENTS];
    struct task_struct *task;
    struct process *process;
    struct pt_regs *regs;

    if (context[1] != SYSCALL_MUNMAP)
        return 0;
    task = bpf_get_current_task_btf();
    regs = (struct pt_regs *)bpf_task_pt_regs(task);
    process = checked_process(task);
    copy_register_arguments(arguments, regs);
    if (process && anything_is_pending(process))
        note_release(process, NOTE_UNMAP, arguments[0], arguments[1]);
    return 0;
}
