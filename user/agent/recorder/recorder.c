#include "agent/recorder/recorder.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agent/recorder/clocks.h"
#include "agent/recorder/file_calls.h"
#include "agent/recorder/hooks.h"
#include "agent/recorder/maps.h"
#include "agent/recorder/questions.h"
#include "agent/recorder/repeats.h"
#include "agent/recorder/wrappers.h"
#include "agent/visit.h"

/* Only glibc has it. */
#pragma weak on_exit

/* The segments are sparse, but must not take the address space that a job has been left with. */
#define ADDRESS_SPACE_SHARE 8
/* A call through the model, in readings of the clock, until it has been measured. */
#define ASSUMED_CALL_READINGS 6

/* Unlike the recorder, a forked child inherits this. */
static bool may_record_forks;
static void (*after_visit)(struct rank_segment *segment);

static void *map_segment(int fd, u64 bytes, int protection)
{
    void *memory = (void *)syscall(SYS_mmap, NULL, bytes, protection, MAP_SHARED, fd, 0);

    if (memory == MAP_FAILED)
        return NULL;
    syscall(SYS_madvise, memory, bytes, MADV_DONTDUMP);
    return memory;
}

static void retire_thread(struct recorder_thread *thread)
{
    for (u32 i = 0; i < REPEATS_PER_THREAD; i++) {
        if (repeat__has_pending(&thread->shared->repeats[i]))
            repeats__add_up(thread, &thread->shared->repeats[i]);
    }
    model__retire(thread);
}

static void on_process_exit(int status, void *unused)
{
    struct recorder_thread *thread = state__enter();
    struct rusage usage;

    (void)unused;
    if (!thread)
        return;
    model__close_regions(thread);
    if (recorder.segment->orders.reports_exit && !syscall(SYS_getrusage, RUSAGE_SELF, &usage)) {
        recorder.segment->voluntary_switches = usage.ru_nvcsw;
        recorder.segment->involuntary_switches = usage.ru_nivcsw;
        questions__ask(QUESTION_EXITING, 0, (u8)status);
    }
    state__leave();
}

static void on_unrecorded_init(void)
{
    if (may_record_forks) {
        may_record_forks = false;
        recorder__visit();
    }
}

static bool begin_process(const struct rank_segment *segment)
{
    static bool has_begun;

    if (has_begun)
        return true;
    if (syscall(SYS_madvise, &recorder, sizeof(recorder), MADV_WIPEONFORK))
        return false;
    clocks__start(segment->orders.has_cycle_counter);
    state__on_thread_exit(retire_thread);
    wrappers__on_unrecorded_init(on_unrecorded_init);
    if (on_exit)
        on_exit(on_process_exit, NULL);
    return has_begun = true;
}

static bool has_address_space(void)
{
    struct rlimit limit;

    return !syscall(SYS_prlimit64, 0, RLIMIT_AS, NULL, &limit) &&
           limit.rlim_cur / ADDRESS_SPACE_SHARE >= sizeof(struct rank_segment);
}

/* The tracer cannot otherwise tell this from a process that was killed before it got so far. */
static void report_unmappable(int fd)
{
    const u64 bytes = offsetof(struct rank_segment, process);
    struct rank_segment *head = map_segment(fd, bytes, PROT_READ | PROT_WRITE);

    if (!head)
        return;
    head->was_unmappable = true;
    syscall(SYS_munmap, head, bytes);
}

/* An earlier one stays mapped, for the calls that are under way. */
static void take_segments(const int *fds)
{
    struct rank_segment *segment =
        has_address_space() ? map_segment(fds[0], sizeof(*segment), PROT_NONE) : NULL;
    struct job_tables *job_tables =
        segment ? map_segment(fds[1], sizeof(*job_tables), PROT_READ | PROT_WRITE) : NULL;

    if (!job_tables || !state__open(segment, offsetof(struct rank_segment, threads)) ||
        !maps__open(&segment->tables) || !begin_process(segment) || !state__lock()) {
        report_unmappable(fds[0]);
        return;
    }
    recorder.context = 0;
    recorder.checks = NULL;
    hooks__forget();
    recorder_settings = segment->orders.settings;
    segment->tick_ns = clocks.tick_ns;
    segment->costs = (struct agent_costs){ASSUMED_CALL_READINGS * 1000 * clocks.reading_ns, 0};
    recorder.job_tables = job_tables;
    recorder.request_totals = &segment->process.handles[HANDLE_REQUEST];
    recorder.generation = segment->process.tracee_id * (1ULL << 32);
    recorder.discoveries_seen = recorder.displacements_seen = 0;
    segment->state = AGENT_RECORDING;
    __atomic_store_n(&recorder.segment, segment, __ATOMIC_RELEASE);
    state__leave();
    may_record_forks = true;
}

/* What the tracer has said of an address is of other code now. */
static void follow_displacements(struct rank_segment *segment)
{
    if (recorder.displacements_seen == segment->orders.displacements || !state__enter())
        return;
    recorder.displacements_seen = segment->orders.displacements;
    maps__clear(TABLE_unwind_steps);
    maps__clear(TABLE_pcontrol_sites);
    state__forget_repeats();
    state__leave();
}

void recorder__after_each_visit(void (*handler)(struct rank_segment *segment))
{
    after_visit = handler;
}

void recorder__visit(void)
{
    struct rank_segment *segment = recorder.segment;
    int error = errno, fds[SEGMENT_FILES] = {-1, -1};

    if (segment)
        __atomic_fetch_add(&segment->code_loads, 1, __ATOMIC_SEQ_CST);
    visit__gate(fds);
    if (fds[1] >= 0)
        take_segments(fds);
    for (int i = 0; i < SEGMENT_FILES; i++)
        syscall(SYS_close, fds[i]);
    segment = recorder.segment;
    if (segment && !hooks__install(segment))
        segment->state = AGENT_FAILED;
    if (segment)
        file_calls__watch(segment);
    if (segment)
        follow_displacements(segment);
    if (segment && after_visit)
        after_visit(segment);
    errno = error;
}
