#include "capture/files/system_calls.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "capture/state/agent_link.h"
#include "compat/system.h"

#define ALLOWANCE_NS (50.0 * MILLISECOND_NS)
#define BUSY_TICK_NS (20 * MILLISECOND_NS)
#define CALM_TICK_NS (100 * MILLISECOND_NS)
#define TRIAL_ROUNDS 8
#define TRIAL_CALLS 50
#define LEAST_COST_NS 10

struct system_calls {
    struct bpf_link *entry, *exit;
    bool is_paused; /* until the debt is paid */
    u64 settled_ns;
    double debt_ns; /* of the CPU that has paid most, interval by interval */
    u64 *cpu_costs_ns;
};

static const struct {
    u16 number;
    u8 call;
} file_calls[] = {
    {SYS_read, FILE_CALL_READ},
    {SYS_pread64, FILE_CALL_READ},
    {SYS_readv, FILE_CALL_READ},
    {SYS_preadv, FILE_CALL_READ},
    {SYS_preadv2, FILE_CALL_READ},
    {SYS_write, FILE_CALL_WRITE},
    {SYS_pwrite64, FILE_CALL_WRITE},
    {SYS_writev, FILE_CALL_WRITE},
    {SYS_pwritev, FILE_CALL_WRITE},
    {SYS_pwritev2, FILE_CALL_WRITE},
    {SYS_sendfile, FILE_CALL_SENDFILE},
    {SYS_copy_file_range, FILE_CALL_COPY},
    {SYS_fsync, FILE_CALL_SYNC},
    {SYS_fdatasync, FILE_CALL_SYNC},
    {SYS_sync_file_range, FILE_CALL_SYNC},
    {SYS_ftruncate, FILE_CALL_OTHER},
    {SYS_fallocate, FILE_CALL_OTHER},
    {SYS_close, FILE_CALL_CLOSE},
    {SYS_openat, FILE_CALL_OPEN},
    {SYS_openat2, FILE_CALL_OPEN},
#ifdef SYS_open
    {SYS_open, FILE_CALL_OPEN},
    {SYS_creat, FILE_CALL_OPEN},
#endif
};

/* Of a call that fails at once, or does nothing. */
static u64 time_system_call(long number)
{
    u64 least_ns = UINT64_MAX;

    for (int round = 0; round < TRIAL_ROUNDS; round++) {
        u64 start_ns = clock__now_ns();

        for (int i = 0; i < TRIAL_CALLS; i++)
            syscall(number, -1, NULL, 0);
        least_ns = MIN(least_ns, clock__now_ns() - start_ns);
    }
    return least_ns / TRIAL_CALLS;
}

static void detach(struct system_calls *calls)
{
    g_clear_pointer(&calls->entry, bpf_link__destroy);
    g_clear_pointer(&calls->exit, bpf_link__destroy);
}

static void attach(struct system_calls *calls, const struct kernel *kernel)
{
    struct system_call_watch *watch = &kernel->state->watch;
    bool is_first = !watch->since_ns;
    u64 plain_ns = is_first ? time_system_call(SYS_getppid) : 0;
    u64 file_ns = is_first ? time_system_call(SYS_read) : 0;

    for (size_t i = 0; i < G_N_ELEMENTS(file_calls); i++)
        watch->calls[file_calls[i].number] = file_calls[i].call;
    watch->since_ns = clock__now_ns();
    calls->exit = bpf_program__attach(kernel->skeleton->progs.on_system_call_exit);
    calls->entry = calls->exit ? bpf_program__attach(kernel->skeleton->progs.on_system_call) : NULL;
    if (!calls->entry) {
        log__debug("cannot attach to the tracepoints of system calls: %s", g_strerror(errno));
        detach(calls);
    } else if (is_first) {
        s64 added_plain_ns = (s64)(time_system_call(SYS_getppid) - plain_ns);
        s64 added_file_ns = (s64)(time_system_call(SYS_read) - file_ns);

        watch->plain_ns = MAX(added_plain_ns, LEAST_COST_NS);
        watch->file_ns = MAX(added_file_ns, watch->plain_ns);
        log__debug("watching files adds %u ns to a system call, and %u ns to a read",
                   watch->plain_ns, watch->file_ns);
    }
}

static bool needs_watching(const struct tracee *tracee)
{
    return tracee->process->files.by_kernel && !tracee->exited && !tracee->left_ns &&
           !tracee->process->end_ns;
}

/* Returns what the busiest CPU has paid since the last time. */
static double settle(struct system_calls *calls, const struct session *session, u64 now_ns)
{
    int cpus = libbpf_num_possible_cpus();
    g_autofree u64 *costs_ns = g_new0(u64, cpus);
    double share = session->options.budget_percent / 100 * FILES_BUDGET_SHARE;
    u64 most_ns = 0;

    if (calls->entry &&
        !bpf_map_lookup_elem(MAP_FD(session->kernel, system_call_costs), &(u32){0}, costs_ns)) {
        for (int cpu = 0; cpu < cpus; cpu++) {
            most_ns = MAX(most_ns, costs_ns[cpu] - calls->cpu_costs_ns[cpu]);
            calls->cpu_costs_ns[cpu] = costs_ns[cpu];
        }
    }
    calls->debt_ns += (double)most_ns - share * (double)(now_ns - calls->settled_ns);
    calls->debt_ns = session->options.mode == MODE_EXACT ? 0 : MAX(calls->debt_ns, 0);
    calls->settled_ns = now_ns;
    return (double)most_ns;
}

u64 system_calls__tick(struct session *session, u64 now_ns)
{
    struct system_calls *calls = session->system_calls;
    bool is_needed = false;

    if (!calls)
        return UINT64_MAX;

    double cost_ns = settle(calls, session, now_ns);

    /* The next interval may cost as much again. */
    calls->is_paused =
        calls->debt_ns > 0 && (calls->is_paused || calls->debt_ns + cost_ns > ALLOWANCE_NS);
    FOR_EACH (struct tracee, tracee, session->tracees)
        is_needed |= needs_watching(tracee);
    if (!is_needed || calls->is_paused)
        detach(calls);
    else if (!calls->entry)
        attach(calls, session->kernel);
    FOR_EACH (struct tracee, tracee, session->tracees) {
        if (!calls->entry && needs_watching(tracee))
            tracee->process->files.missed = true;
    }
    if (!calls->entry)
        return UINT64_MAX;
    return calls->debt_ns > 0 ? BUSY_TICK_NS : CALM_TICK_NS;
}

void system_calls__watch(struct tracee *tracee)
{
    struct session *session = tracee->session;
    struct process *process = tracee->process;

    if (session->options.mode == MODE_SAMPLE || process->files.by_kernel ||
        (tracee->agent && tracee->agent->segment->posix.watch == POSIX_WATCHED))
        return;
    /* Once the agent has taken over, the kernel cannot tell which calls are within MPI. */
    if (!kernel__has_bpf(session->kernel) ||
        (tracee->agent && tracee->agent->segment->state != AGENT_ABSENT)) {
        process->files.missed = true;
        return;
    }
    if (!session->system_calls) {
        session->system_calls = g_new0(struct system_calls, 1);
        session->system_calls->cpu_costs_ns = g_new0(u64, libbpf_num_possible_cpus());
    }
    process->files.by_kernel = true;
    if (!session->system_calls->entry)
        system_calls__tick(session, clock__now_ns());
    /* If it has not waited for this. */
    process->files.missed |= process->saw_init;
    g_source_set_ready_time(session->ticker, 0);
}

void system_calls__stop(struct session *session)
{
    if (!session->system_calls)
        return;
    detach(session->system_calls);
    g_free(session->system_calls->cpu_costs_ns);
    g_clear_pointer(&session->system_calls, g_free);
}
