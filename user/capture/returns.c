#include "capture/returns.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "capture/procfs.h"
#include "capture/stops.h"
#include "mpi/process.h"

#define BREAKPOINT 0xcc /* on x86-64, the only architecture whose calls are listed */

/* A shadow stack keeps the trampoline's address, so a return to any other would be fatal. */
static bool has_shadow_stack(pid_t tid)
{
    g_autofree char *status = procfs__read(tid, "status");

    return g_str_has_prefix(procfs__field(status, "x86_Thread_features"), "shstk");
}

static bool write_address(int memory_fd, u64 slot, u64 address)
{
    return pwrite(memory_fd, &address, sizeof(address), (off_t)slot) == sizeof(address);
}

struct asked_maps {
    struct thread_view *views;
    int stopped;
};

/* For the basic programs. Somebody else may have continued the process, so the slot is checked. */
static void answer_stopped(int stopped_map, pid_t tid, const struct event *event)
{
    int memory_fd = process__open_memory(tid);
    u64 in_slot = 0;

    process_vm_readv(tid, &(struct iovec){&in_slot, sizeof(in_slot)}, 1,
                     &(struct iovec){(void *)event->address, sizeof(in_slot)}, 1, 0);
    if (in_slot == event->caller.pc && !has_shadow_stack(tid))
        write_address(memory_fd, event->address, event->value);
    close(memory_fd);
    stops__end(stopped_map, &event->stop);
}

static int answer(void *context, void *data, size_t size)
{
    const struct asked_maps *maps = context;
    const struct event *event = data;
    struct thread_view *view = &maps->views[event->view];
    pid_t tid = (pid_t)view->tid;

    (void)size;
    if (event->stopped)
        answer_stopped(maps->stopped, tid, event);
    if (!event->ticket)
        return 0;

    int memory_fd = process__open_memory(tid);

    /* A thread that has stopped waiting may have reused that part of its stack. */
    if (!has_shadow_stack(tid) &&
        __atomic_load_n(&view->waiting_for, __ATOMIC_ACQUIRE) == event->ticket) {
        write_address(memory_fd, event->address, event->value);
    }
    __atomic_store_n(&view->released, event->ticket, __ATOMIC_RELEASE);
    close(memory_fd);
    return 0;
}

struct ring_buffer *returns__open_requests(const struct kernel *kernel, int ring_fd,
                                           int stopped_map)
{
    static struct asked_maps maps;

    maps = (struct asked_maps){kernel->views, stopped_map};
    return ring_buffer__new(ring_fd, answer, &maps, NULL);
}

/* An array of struct pending_return, each thread's innermost first. */
static GArray *list_pending(int lister_fd)
{
    GArray *all = g_array_new(FALSE, FALSE, sizeof(struct pending_return));
    int link = bpf_link_create(lister_fd, 0, BPF_TRACE_ITER, NULL);
    int iterator = bpf_iter_create(link);
    struct pending_return next;
    ssize_t got;

    while ((got = read(iterator, &next, sizeof(next))) > 0 || (got < 0 && errno == EAGAIN))
        g_array_append_vals(all, &next, got == sizeof(next));
    close(iterator);
    close(link);
    return all;
}

/* Where the function is still probed, another tracer awaits the return, and guards it. */
static bool is_abandoned(const struct pending_return *call)
{
    u64 in_slot = 0;
    u8 instruction = BREAKPOINT;
    struct iovec into[] = {{&in_slot, sizeof(in_slot)}, {&instruction, 1}};
    struct iovec from[] = {{(void *)call->slot, sizeof(in_slot)}, {(void *)call->probe, 1}};

    process_vm_readv((pid_t)call->tid, into, 2, from, 2, 0);
    return in_slot == call->trampoline && instruction != BREAKPOINT;
}

static void restore_in_paused_thread(int lister_fd, pid_t tid)
{
    int memory_fd = process__open_memory(tid);
    g_autoptr(GArray) pending = list_pending(lister_fd);

    for (guint i = 0; i < pending->len; i++) {
        const struct pending_return *call = &g_array_index(pending, struct pending_return, i);

        if ((pid_t)call->tid == tid && is_abandoned(call))
            write_address(memory_fd, call->slot, call->return_address);
    }
    close(memory_fd);
}

/* The call must not return meanwhile. Unlike a signal's, this pause is hidden from the parent. */
static void restore_in_thread(int lister_fd, pid_t tid, void (*pass_time)(void *context),
                              void *context)
{
    int status = 0;

    if (has_shadow_stack(tid) || ptrace(PTRACE_SEIZE, tid, NULL, NULL))
        return;
    ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
    while (!waitpid(tid, &status, __WALL | WNOHANG))
        pass_time(context);
    if (!WIFSTOPPED(status))
        return;
    restore_in_paused_thread(lister_fd, tid);

    /* If it stopped for a signal of its own first, that is passed on. */
    uintptr_t signal = status >> 16 ? 0 : WSTOPSIG(status);

    /* This fails if it was killed, and then its parent learns of that only after this wait. */
    if (ptrace(PTRACE_DETACH, tid, NULL, (void *)signal))
        waitpid(tid, NULL, __WALL);
}

void returns__restore_abandoned(int lister_fd, GHashTable *pids, void (*pass_time)(void *context),
                                void *context)
{
    g_autoptr(GArray) pending = list_pending(lister_fd);

    for (guint i = 0; i < pending->len; i++) {
        const struct pending_return *call = &g_array_index(pending, struct pending_return, i);

        if (g_hash_table_contains(pids, GUINT_TO_POINTER(call->pid)) && is_abandoned(call))
            restore_in_thread(lister_fd, (pid_t)call->tid, pass_time, context);
    }
}
