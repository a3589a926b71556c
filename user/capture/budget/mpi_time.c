#include "capture/budget/mpi_time.h"

#include "base/saturating.h"
#include "capture/budget/governor.h"
#include "capture/sample/sampler.h"

#define PROGRESS_SHARE 0.8
#define READ_ATTEMPTS 4

/* The two members change one after the other, and a reading in between is far out of range. */
static u64 overlap_ns(const struct process *process, u64 now_ns)
{
    for (int attempt = 0; attempt < READ_ATTEMPTS; attempt++) {
        u64 inside = __atomic_load_n(&process->threads_inside, __ATOMIC_SEQ_CST);
        u64 ns = __atomic_load_n(&process->overlap_ns, __ATOMIC_SEQ_CST) + less(inside, 1) * now_ns;

        if (ns <= less(now_ns, process->start_ns) * process->peak_mpi_threads)
            return ns;
    }
    return 0;
}

/* The most measured time of any one thread but the first. */
static u64 busiest_worker_ns(const struct tracee *tracee, u64 now_ns)
{
    const struct kernel *kernel = tracee->session->kernel;
    u64 most_ns = tracee->process->busiest_worker_ns;

    for (u32 i = 0; i < kernel->state->views_used; i++) {
        struct thread_view view = kernel->views[i];

        if (view.tracee_id == tracee->id && (pid_t)view.tid != tracee->pid)
            most_ns = MAX(most_ns, view.mpi_ns + less(now_ns, view.inside_since_ns ?: now_ns));
    }
    return most_ns;
}

/* Threads pay for their probes side by side, so the rank loses what its busiest thread does. */
u64 mpi_time__tracing_ns(struct tracee *tracee)
{
    const struct process *process = tracee->process;
    u64 cost_ns = less(governor__call_cost_ns(tracee), tracee->inspection.cost_before_ns);
    double part = (double)process->busiest_thread_calls / (double)MAX(process->outer_calls, 1);

    return process->peak_mpi_threads > 1 ? (u64)((double)cost_ns * MIN(part, 1)) : cost_ns;
}

struct mpi_time mpi_time__of(const struct tracee *tracee, u64 summed_ns, u64 now_ns)
{
    const struct process *process = tracee->process;
    u32 threads = MAX(process->peak_mpi_threads, sampler__threads_in_mpi(tracee));
    struct mpi_time sum = {summed_ns, sampler__total(tracee).time_ns, 0};

    if (threads < 2)
        return sum;

    struct sampled_threads sampled = sampler__threads(tracee);
    u64 wall_ns = less(process->end_ns ?: now_ns, process->start_ns);
    u64 overlap = overlap_ns(process, now_ns), worker_ns = busiest_worker_ns(tracee, now_ns);
    struct mpi_time others = {less(sum.measured_ns, worker_ns),
                              less(sum.sampled_ns, sampled.busiest_worker_ns),
                              worker_ns + sampled.busiest_worker_ns};
    u64 others_ns = others.measured_ns + others.sampled_ns;

    /* It is nearly always in MPI, while other threads come and go beside it. */
    if ((double)others.progress_ns >= PROGRESS_SHARE * (double)wall_ns && others_ns &&
        (double)others_ns < PROGRESS_SHARE * (double)wall_ns &&
        (sampled.busiest_worker_ns > worker_ns || overlap >= others.measured_ns / 2))
        return others;
    sum.measured_ns = MAX(less(sum.measured_ns, overlap), sum.measured_ns / threads);
    sum.sampled_ns = less(sum.sampled_ns, sampled.overlap_ns);
    return sum;
}
