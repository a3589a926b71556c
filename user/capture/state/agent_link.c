#include "capture/state/agent_link.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"

#define UNCOUNTED_THREADS 32

/* Sealed, since the tracer would die of reading beyond a file that the job had cut short. */
static void *create(size_t bytes, int *fd)
{
    struct rlimit most;
    void *memory = MAP_FAILED;

    /* A file beyond that limit would end the tracer with a signal. */
    if (getrlimit(RLIMIT_FSIZE, &most) || most.rlim_cur < bytes) {
        errno = EFBIG;
        return NULL;
    }
    *fd = memfd_create(SEGMENT_FILE_NAME, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (*fd < 0)
        return NULL;
    if (!ftruncate(*fd, (off_t)bytes) &&
        !fcntl(*fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL))
        memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, *fd, 0);
    if (memory != MAP_FAILED && !madvise(memory, bytes, MADV_DONTFORK))
        return memory;

    int error = errno;

    close(*fd);
    errno = error;
    return NULL;
}

/* Those features live in the probes, which must therefore stay on. */
bool agent_link__is_wanted(const struct tracee *tracee)
{
    const struct capture_options *options = &tracee->session->options;

    if (tracee->by_agent)
        return true;
    return options->recorder == RECORDER_AUTO && tracee->has_agent && tracee->library &&
           !module__is_program(tracee->library) && !tracee->process->began_init &&
           !tracee->process->start_ns && options->mode != MODE_SAMPLE && !options->pair_count &&
           !(options->counters.event_count && options->mode == MODE_EXACT);
}

bool agent_link__open(struct tracee *tracee)
{
    struct job *job = tracee->job;
    struct job_segment shared;
    struct rank_segment *segment;
    int fd;

    if (!job->segment) {
        shared.tables = create(sizeof(*shared.tables), &shared.fd);
        if (!shared.tables)
            return false;
        job->segment = g_memdup2(&shared, sizeof(shared));
    }
    segment = create(sizeof(*segment), &fd);
    if (!segment)
        return false;
    tracee->agent = g_new0(struct agent_link, 1);
    tracee->agent->segment = segment;
    tracee->agent->job = job->segment;
    tracee->agent->fd = fd;
    tracee->agent->opened_ns = clock__now_ns();
    tracee->agent->process = kernel__has_bpf(tracee->session->kernel) ? tracee->process : NULL;
    tracee->agent->examined = g_hash_table_new(NULL, NULL);
    tracee->agent->hooked = g_hash_table_new(NULL, NULL);
    return true;
}

void agent_link__close(struct tracee *tracee)
{
    g_autofree struct agent_link *link = g_steal_pointer(&tracee->agent);

    if (!link)
        return;
    link->segment->orders.is_dismissed = true;
    munmap(link->segment, sizeof(*link->segment));
    close(link->fd);
    g_hash_table_unref(link->hooked);
    g_hash_table_unref(link->examined);
}

void agent_link__close_job(struct job *job)
{
    g_autofree struct job_segment *shared = g_steal_pointer(&job->segment);

    if (!shared)
        return;
    munmap(shared->tables, sizeof(*shared->tables));
    close(shared->fd);
}

u32 agent_link__thread_count(const struct agent_link *link)
{
    u32 used = __atomic_load_n(&link->segment->threads_used, __ATOMIC_ACQUIRE);

    /* The kernel has not counted the threads that were there before the tracer. */
    if (link->process)
        used = MIN(used, link->process->peak_threads + UNCOUNTED_THREADS);
    return MIN(used, MAX_AGENT_THREADS);
}

void agent_link__visit_repeats(const struct agent_link *link,
                               void (*visit)(const struct repeat *repeat, u32 thread,
                                             void *context),
                               void *context)
{
    for (u32 thread = 0, count = agent_link__thread_count(link); thread < count; thread++) {
        for (u32 i = 0; i < REPEATS_PER_THREAD; i++) {
            const struct repeat *live = &link->segment->threads[thread].repeats[i];

            if (!repeat__has_pending(live))
                continue;

            struct repeat copy = *live;

            /* Its thread changes these one after the other. */
            copy.batch.clocked = MIN(copy.batch.clocked, copy.batch.calls);
            copy.batch.diverted = MIN(copy.batch.diverted, copy.batch.calls);
            visit(&copy, thread, context);
        }
    }
}

void agent_link__note_hold(const struct tracee *tracee, u32 tid, u64 held_ns)
{
    struct rank_segment *segment = tracee->agent ? tracee->agent->segment : NULL;

    for (u32 i = 0; segment && i < agent_link__thread_count(tracee->agent); i++) {
        if (segment->threads[i].view.tid == tid)
            segment->threads[i].held_ns += held_ns;
    }
}
