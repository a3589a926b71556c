/*
 * The requests of `run`, `attach`, `top` and `where`, from two callers in turn. The monitor's
 * session is made up: it has no BPF, and its ranks are all this process, each in one call.
 *
 * The input is a byte of settings, then steps: a byte of flags, a length, and the bytes to send.
 */
#include <bpf/bpf.h>
#include <fcntl.h>
#include <linux/perf_event.h>

#include "capture/state/state.h"
#include "capture/where/rank_locator.h"
#include "fuzz_support.h"
#include "monitor/runs.h"
#include "monitor/user_tracers.h"
#include "mpi/calls.h"
#include "pvar/service.h"
#include "socket/client.h"
#include "socket/server_private.h"

#define RANKS 3
#define CALLERS 2
#define END_TIMER_US 11000 /* just over the wait that follows REQUEST_RUN_END */

enum setting {
    ALLOWS_EXACT = 1,
    TRACKS_LEAKS = 2,
    ALLOWS_TWO_RUNS = 4,
    ALLOWS_MORE_OVERHEAD = 8,
    DENIES_TRACE = 16
};
enum step_flag {
    SECOND_CALLER = 1,
    JOB_ENDS = 2,
    WAITS = 4,
    HANGS_UP = 8,
    SPOILS_OPTIONS = 16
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
    session.turns = turns__new();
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

    g_assert(!overrides.exact || config->users.exact);
    g_assert(overrides.budget_percent >= 0 &&
             overrides.budget_percent <= config->users.budget_percent);
    runs__tell(runs, &(struct record){.origin.ticket = overrides.ticket}, bytes, NEWS_JOB_ENDED);
}

static void check_counters(const struct capture_options *options)
{
    const struct counter_list *list = &options->counters;

    for (const struct perf_event *event = list->events; event < list->events + list->event_count;
         event++) {
        g_assert(event->type != PERF_TYPE_TRACEPOINT && event->type != PERF_TYPE_BREAKPOINT);
        g_assert(event->type == PERF_TYPE_SOFTWARE ||
                 (event->exclude_kernel && options->counts_by_task));
    }
}

/* In place of a user's own tracer, up to where it would load its programs. */
static void on_tracer_begin(struct connection *connection, struct message *message, void *context)
{
    static struct call_rule rules[MAX_FUNCTIONS];
    static struct catalog catalog;
    const struct user_limits *limits = context;
    g_autoptr(GArray) pids = g_array_new(FALSE, FALSE, sizeof(pid_t));
    g_autoptr(GArray) same_pids = g_array_new(FALSE, FALSE, sizeof(pid_t));
    struct user_request request = {.pids = pids}, again = {.pids = same_pids};
    const struct capture_options *options = &request.capture;
    SCOPED_MESSAGE(copy);

    connection__reply(connection, NULL);
    if (!user_options__read(&request, message, limits, NULL))
        return;
    g_assert(options->mode != MODE_EXACT || limits->exact);
    g_assert(options->budget_percent > 0 && options->budget_percent <= limits->budget_percent);
    g_assert(!options->trace.settings.on || !limits->denied);
    g_assert(!options->trace.path && !options->traces_node && options->recorder != RECORDER_AGENT);
    check_counters(options);
    catalog__init(&catalog, &(struct kernel){.rules = rules}, options);
    user_options__write(&request, &copy);
    if (user_options__read(&again, &copy, limits, NULL))
        g_assert(same_pids->len == pids->len && again.marker == request.marker &&
                 again.capture.counters.event_count == options->counters.event_count);
}

/* A whole request is too long to be found by chance, so the step's bytes are written over one. */
static void spoil_request(struct message *message, const u8 *bytes, size_t length)
{
    g_autoptr(GArray) pids = g_array_new(FALSE, FALSE, sizeof(pid_t));
    struct user_request request = {
        .capture = {.stack_depth = 2,
                    .leaks = true,
                    .pair_count = 1,
                    .pairs = {{"libc", {"fopen", RESULT_POSITION, true}, {"fclose", 1, true}}},
                    .counters = {2,
                                 2,
                                 {{.type = PERF_TYPE_SOFTWARE}, {.type = PERF_TYPE_RAW}},
                                 {{"a", NULL, {1}}, {"b", NULL, {1, 1}}}},
                    .trace = {.settings = {.on = true, .region_count = 1},
                              .region_names = {"solve"},
                              .limit_bytes = 4096}},
        .pids = g_array_append_vals(pids, &(pid_t){1}, 1)};

    message__add_text(message, REQUEST_TRACER_BEGIN);
    user_options__write(&request, message);
    for (; length >= 3; length -= 3, bytes += 3)
        message->bytes[(bytes[0] | bytes[1] << 8) % message->length] = (char)bytes[2];
}

static void take_step(struct input *input, const int *callers, struct runs *runs,
                      const struct monitor_config *config)
{
    u64 flags = input__number(input, 1);
    size_t length = input__number(input, 2);
    const u8 *bytes = input__take(input, &length);
    int caller = callers[flags & SECOND_CALLER];
    SCOPED_MESSAGE(spoilt);

    if (flags & SPOILS_OPTIONS) {
        spoil_request(&spoilt, bytes, length);
        client__send(caller, &spoilt);
    } else {
        send(caller, bytes, length, MSG_NOSIGNAL);
    }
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
    static const struct request_kind kinds[] = {{REQUEST_TRACER_BEGIN, on_tracer_begin}, {0}};
    struct input input = {data, size};
    u64 settings = input__number(&input, 1);
    struct monitor_config config = {
        .capture.leaks = settings & TRACKS_LEAKS,
        .users.exact = settings & ALLOWS_EXACT,
        .user_runs = settings & ALLOWS_TWO_RUNS ? 2 : 1,
        .users.denied = settings & DENIES_TRACE ? 1 << 2 : 0,
        .users.budget_percent = settings & ALLOWS_MORE_OVERHEAD ? 10 : 1,
    };
    struct session *session = made_up_session();
    int callers[CALLERS];

    session->service = service__new(NULL);

    struct server *server = service__server(session->service);
    struct runs *runs = runs__new(&config, session, server);
    struct user_tracers *tracers = user_tracers__new(&config, server); /* which allows none */

    server__add_kinds(server, kinds, &config.users);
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
    g_assert(user_tracers__count(tracers) == 0);
    user_tracers__free(tracers);
    for (int i = 0; i < CALLERS; i++)
        close(callers[i]);
    return 0;
}
