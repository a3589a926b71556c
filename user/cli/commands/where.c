#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/units.h"
#include "capture/session/session.h"
#include "capture/where/rank_locator.h"
#include "cli/commands/commands.h"
#include "cli/commands/where_target.h"
#include "cli/options/listing.h"
#include "cli/options/option_status.h"
#include "cli/options/trace_options.h"
#include "live/tracers.h"
#include "live/where.h"
#include "report/report.h"

#define LOOKS 5
#define MAX_OBSERVATION_NS (3600 * SECOND_NS)

enum {
    OPTION_SOCKET = 0x100,
    OPTION_DURATION,
    OPTION_ERROR_EXITCODE
};

struct where {
    const char *target, *socket_path;
    u64 observation_ns;
    bool is_json;
    int error_exit_code;
    GHashTable *pids;
    const char *job_key; /* if the tracers have just one of the jobs */
    struct tracers *tracers;
    struct session *session; /* for the ranks that no other tracer has */
};

static const struct argp_option options[] = {
    {"duration", OPTION_DURATION, "TIME", 0,
     "How long to watch for progress, from 0.5s to 1h (default: 1s)", 0},
    {"error-exitcode", OPTION_ERROR_EXITCODE, "N", 0, "Exit with N if there is a deadlock", 0},
    {"format", 'f', "FORMAT", 0, "text (the default) or json", 0},
    {"socket", OPTION_SOCKET, "PATH", 0, "Ask the monitor that listens there", 0},
    {0},
};

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    struct where *where = state->input;
    g_autoptr(GError) error = NULL;

    if (key == OPTION_SOCKET)
        where->socket_path = value;
    else if (key == OPTION_ERROR_EXITCODE)
        report__parse_exit_code(value, &where->error_exit_code, &error);
    else if (key == 'f')
        listing__parse_format(value, &where->is_json, &error);
    else if (key == ARGP_KEY_ARG && !where->target)
        where->target = g_strstrip(value);
    else if (key != OPTION_DURATION)
        return ARGP_ERR_UNKNOWN;
    else if (units__parse_duration(value, &where->observation_ns, &error) &&
             (where->observation_ns < SECOND_NS / 2 || where->observation_ns > MAX_OBSERVATION_NS))
        fail(&error, "--duration takes a time from 0.5s to 1h");
    return option_status(error);
}

static const struct argp parser = {
    .options = options,
    .parser = parse_option,
    .args_doc = "[PID|JOB]",
    .doc =
        "Show the MPI call that each rank of a job is in, and whom it waits for. PID is a rank or "
        "a launcher. Needs root, unless a monitor or another tracer has the job.\n\n"
        "Examples:\n"
        "  sudo mpitrace where $(pgrep mpirun)\n"
        "  mpitrace where --format json 4711\n\n"
        "Options:",
};

static void discard_record(struct record *record, void *unused G_GNUC_UNUSED)
{
    record__free(record);
}

static GArray *find_untraced(struct where *where, const GPtrArray *traced)
{
    g_autoptr(GHashTable) keys = g_hash_table_new(NULL, NULL);
    g_autoptr(GList) pids = g_hash_table_get_keys(where->pids);
    GArray *untraced = g_array_new(FALSE, FALSE, sizeof(pid_t));

    for (const GList *item = pids; item; item = item->next) {
        pid_t pid = GPOINTER_TO_INT(item->data);
        const struct rank_status *status = rank_status__find(traced, pid);

        if (!status)
            g_array_append_val(untraced, pid);
        else if (g_hash_table_add(keys, (gpointer)status->job_key))
            where->job_key = g_hash_table_size(keys) == 1 ? status->job_key : NULL;
    }
    return untraced;
}

static bool start(struct where *where, GError **error)
{
    static const struct session_client client = {.job_ended = discard_record,
                                                 .snapshot_taken = discard_record};
    static struct trace_request defaults;

    where->tracers = tracers__connect(where->socket_path, error);
    if (!where->tracers)
        return false;

    g_autoptr(GPtrArray) traced = tracers__locate(where->tracers, STATUS_CALLS, NULL);

    where->pids = where_target__find_ranks(where->target, traced);
    if (!g_hash_table_size(where->pids))
        return fail(error,
                    "found no MPI rank on this node%s%s%s; `mpitrace top` and ps list what runs",
                    where->target ? " of job or process " : "", where->target ?: "",
                    geteuid() ? " that is yours" : "");

    g_autoptr(GArray) untraced = find_untraced(where, traced);

    if (!untraced->len ||
        (untraced->len < g_hash_table_size(where->pids) && !privilege__check(NULL)))
        return true;
    if (!privilege__check(NULL))
        return fail(error, "no monitor or tracer has that job; run this with sudo, or have "
                           "`mpitrace monitor` started");
    argp_parse(&trace_options, 1, (char *[]){"where", NULL}, 0, NULL, &defaults);
    where->session = session__new(&defaults.capture, &client, error);
    return where->session && session__attach(where->session, untraced, error);
}

static gboolean set_flag(gpointer flag)
{
    *(bool *)flag = true;
    return G_SOURCE_REMOVE;
}

static GPtrArray *look_after(struct where *where, u64 delay_ns, enum status_depth depth)
{
    bool is_time = false;
    GPtrArray *statuses;

    g_timeout_add(delay_ns / MILLISECOND_NS, set_flag, &is_time);
    while (!is_time)
        g_main_context_iteration(NULL, TRUE);
    statuses = tracers__locate(where->tracers, depth, where->job_key);
    if (where->session)
        g_ptr_array_extend_and_steal(statuses, rank_locator__of_all(where->session, depth));
    for (guint i = statuses->len; i-- > 0;) {
        struct rank_status *status = statuses->pdata[i];

        if (!g_hash_table_contains(where->pids, GUINT_TO_POINTER(status->state.pid)) ||
            rank_status__find(statuses, status->state.pid) != status)
            g_ptr_array_remove_index(statuses, i);
    }
    rank_status__sort(statuses);
    return statuses;
}

/* A look at the calls follows the one at the waits, to show that nothing moved while it was taken.
 */
static GPtrArray *source(struct where *where)
{
    GPtrArray *latest = NULL;

    for (int look = 1; look <= LOOKS; look++) {
        g_autoptr(GPtrArray) before = latest;

        latest = look_after(where, where->observation_ns / LOOKS,
                            look == LOOKS ? STATUS_WAITS : STATUS_CALLS);
        for (guint i = 0; i < latest->len; i++) {
            struct rank_status *status = latest->pdata[i];

            diagnosis__follow(status, rank_status__find(before, status->state.pid));
        }
    }

    g_autoptr(GPtrArray) after = look_after(where, 0, STATUS_CALLS);

    for (guint i = 0; i < latest->len; i++) {
        struct rank_status *status = latest->pdata[i];
        const struct rank_status *again = rank_status__find(after, status->state.pid);

        status->steady &= again && again->state.hits == status->state.hits &&
                          again->calls->len == status->calls->len;
    }
    return latest;
}

/* Returns whether any is deadlocked. */
static bool print_jobs(const struct where *where, const GPtrArray *statuses)
{
    g_autoptr(GString) text = g_string_new(where->is_json ? "[" : "");
    g_autoptr(GPtrArray) job = g_ptr_array_new();
    struct rank_status *const *ranks = (void *)statuses->pdata;
    struct diagnosis diagnosis;
    bool is_deadlock = false;

    for (guint i = 0; i < statuses->len; i++) {
        g_ptr_array_add(job, ranks[i]);
        if (i + 1 < statuses->len && rank_status__is_same_job(ranks[i + 1], ranks[i]))
            continue;
        diagnosis__init(&diagnosis, job);
        (where->is_json ? where__write_json : where__write_text)(text, job, &diagnosis);
        is_deadlock |= diagnosis.is_deadlock;
        diagnosis__clear(&diagnosis);
        g_ptr_array_set_size(job, 0);
    }
    printf("%s%s", g_strchug(text->str), where->is_json ? "]\n" : "");
    fflush(stdout);
    return is_deadlock;
}

int command_where(int argc, char **argv)
{
    struct where where = {.observation_ns = SECOND_NS};
    g_autoptr(GPtrArray) statuses = NULL;
    g_autoptr(GError) error = NULL;
    bool is_deadlock = false;

    if (argp_parse(&parser, argc, argv, 0, NULL, &where))
        return EXIT_USAGE;
    if (start(&where, &error))
        statuses = source(&where);
    if (statuses && statuses->len)
        is_deadlock = print_jobs(&where, statuses);
    else if (statuses)
        fail(&error, "the ranks have ended, or have yet to start MPI");
    g_clear_pointer(&where.session, session__free);
    g_clear_pointer(&where.tracers, tracers__free);
    g_clear_pointer(&where.pids, g_hash_table_unref);
    return listing__exit_status(error) ?: is_deadlock ? where.error_exit_code : EXIT_SUCCESS;
}
