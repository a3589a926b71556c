/*
 * The requests of `run`, `top` and `where`, from two callers in turn. The monitor's session is made
 * up: it has no BPF, and its ranks are all this process, each in one call.
 *
 * The input is a byte of settings, then steps: a byte of flags, a length, and the bytes to send.
 */
#include <bpf/bpf.h>
#include <fcntl.h>

#include "capture/state/state.h"
#include "capture/where/rank_locator.h"
#include "fuzz_support.h"
#include "monitor/runs.h"
#include "mpi/calls.h"
#include "pvar/service.h"
#include "socket/server_private.h"

#define RANKS 3
#define CALLERS 2
#define END_TIMER_US 11000 /* just over the wait that follows REQUEST_RUN_END */

enum setting {
    ALLOWS_EXACT = 1,
    TRACKS_LEAKS = 2,
    ALLOWS_TWO_RUNS = 4,
    ALLOWS_MORE_OVERHEAD = 8
};
enum step_flag {
    SECOND_CALLER = 1,
    JOB_ENDS = 2,
    WAITS = 4,
    HANGS_UP = 8
};

/* In place of libbpf's: every map is there, and empty. */
int bpf_map__fd(const struct bpf_map *map G_GNUC_UNUSED)
{
    return 0;
}

int bpf_map_lookup_elem(int fd G_GNUC_UNUSED, const void *key G_GNUC_UNUSED,
                        void *value G_GNUC_UNUSED)
{
    return -(errno = ENOENT);
}

static void add_rank(struct session *session, struct module *library, int rank)
{
    static const char *const calls[RANKS] = {"MPI_Recv", "MPI_Barrier", "MPI_Waitall"};
    static struct process processes[RANKS];
    static struct job job;
    struct tracee *tracee = g_new(struct tracee, 1);
    const char *key = g_intern_string(rank ? "job-1" : "job-0");

    processes[rank].start_ns = 1;
    *tracee = (struct tracee){
        .session = session,
        .pid = getpid(),
        .id = rank + 1,
        .process = &processes[rank],
        .space = space__new(getpid()),
        .library = library,
        .identity = {.job_id = key, .job_key = key, .command = "app", .uid = getuid()},
        .world = {.rank = rank, .size = RANKS},
        .job = &job,
    };
    session->kernel->views[rank] = (struct thread_view){.tid = getpid(),
                                                        .tracee_id = rank + 1,
                                                        .function = calls__find(calls[rank]),
                                                        .start_ns = 1};
    g_ptr_array_add(session->tracees, tracee);
}

static struct session *made_up_session(void)
{
    static struct tracer_state state = {.views_used = RANKS};
    static struct call_rule rules[MAX_FUNCTIONS];
    static struct thread_view views[RANKS];
    static struct programs skeleton;
    static struct kernel kernel = {
        .skeleton = &skeleton, .state = &state, .rules = rules, .views = views};
    static struct session session = {.kernel = &kernel};

    if (session.tracees)
        return &session;

    struct module *library =
        module__new(open(g_getenv("SAMPLE_LIBRARY"), O_RDONLY | O_CLOEXEC), "sample");

    g_assert(library);
    session.tracees = g_ptr_array_new();
    session.jobs = g_ptr_array_new();
    catalog__init(&session.catalog, &kernel, &session.options);
    for (int rank = 0; rank < RANKS; rank++)
        add_rank(&session, library, rank);
    return &session;
}

static void serve(const int *callers)
{
    char replies[4096];

    while (g_main_context_iteration(NULL, FALSE))
        for (int i = 0; i < CALLERS; i++)
            while (recv(callers[i], replies, sizeof(replies), 0) > 0)
                continue;
}

/* As when a job of this process is found and ends. It gets no more than the settings allow. */
static void end_job(struct runs *runs, const struct monitor_config *config)
{
    struct overrides overrides = runs__overrides_for(runs, getpid());
    g_autoptr(GBytes) bytes = g_bytes_new_static("record", sizeof("record"));

    g_assert(!overrides.exact || config->user_exact);
    g_assert(overrides.budget_percent >= 0 &&
             overrides.budget_percent <= config->user_budget_percent);
    runs__tell(runs, &(struct record){.origin.ticket = overrides.ticket}, bytes, NEWS_JOB_ENDED);
}

static void take_step(struct input *input, const int *callers, struct runs *runs,
                      const struct monitor_config *config)
{
    u64 flags = input__number(input, 1);
    size_t length = input__number(input, 2);
    const u8 *bytes = input__take(input, &length);
    int caller = callers[flags & SECOND_CALLER];

    send(caller, bytes, length, MSG_NOSIGNAL);
    serve(callers);
    g_assert(runs__count(runs) <= config->user_runs);
    if (flags & JOB_ENDS)
        end_job(runs, config);
    if (flags & HANGS_UP)
        shutdown(caller, SHUT_RDWR);
    if (flags & WAITS && runs__count(runs))
        g_usleep(END_TIMER_US);
    serve(callers);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct input input = {data, size};
    u64 settings = input__number(&input, 1);
    struct monitor_config config = {
        .capture.leaks = settings & TRACKS_LEAKS,
        .user_exact = settings & ALLOWS_EXACT,
        .user_runs = settings & ALLOWS_TWO_RUNS ? 2 : 1,
        .user_budget_percent = settings & ALLOWS_MORE_OVERHEAD ? 10 : 1,
    };
    struct session *session = made_up_session();
    int callers[CALLERS];

    session->service = service__new(NULL);

    struct server *server = service__server(session->service);
    struct runs *runs = runs__new(&config, session, server);

    rank_locator__serve(session);
    for (int i = 0; i < CALLERS; i++) {
        int ends[2];

        g_assert(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) == 0);
        g_assert(connection__open(server, ends[1]));
        callers[i] = ends[0];
    }
    while (input.size)
        take_step(&input, callers, runs, &config);
    runs__close(runs);
    g_assert(runs__count(runs) == 0);
    serve(callers);
    service__free(session->service);
    runs__free(runs);
    for (int i = 0; i < CALLERS; i++)
        close(callers[i]);
    return 0;
}
