#include "monitor/runs.h"

#include "base/clock.h"
#include "base/log.h"
#include "capture/launch/gate.h"
#include "capture/session/discovery.h"
#include "mpi/launcher.h"
#include "os/procfs.h"

#define DATA_KEY "run"
#define MAX_ANCESTORS 64
/* A launcher that has signalled its ranks may exit a moment before they do. */
#define STRAGGLER_WAIT_NS (500 * MILLISECOND_NS)
#define STRAGGLER_POLL_MS 10

struct runs {
    const struct monitor_config *config;
    struct session *session; /* NULL once closed */
    GPtrArray *all;
    u64 last_ticket;
};

struct run {
    struct runs *runs;
    struct connection *connection;
    char *marker;
    struct gate *gate; /* may be NULL */
    struct overrides overrides;
    u64 caller_start_ticks;
    guint end_timer;
    u64 end_at_ns;
    bool ending; /* so a snapshot is the last that the caller gets of its job */
};

static void free_run(gpointer data)
{
    struct run *run = data;

    if (run->runs->session)
        node_tracing__end_overrides(run->runs->session, run->overrides.ticket);
    g_ptr_array_remove(run->runs->all, run);
    g_clear_handle_id(&run->end_timer, g_source_remove);
    g_clear_pointer(&run->gate, gate__close);
    g_free(run->marker);
    g_free(run);
}

static void send_news(struct connection *connection, enum run_news news, GBytes *bytes)
{
    SCOPED_MESSAGE(fields);

    message__add_number(&fields, news);
    if (bytes)
        message__add_bytes(&fields, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
    connection__reply(connection, &fields);
}

static bool check_limits(const struct runs *runs, uid_t user, struct overrides *overrides,
                         bool leaks, GError **error)
{
    const struct monitor_config *config = runs->config;
    unsigned held = 0;

    for (guint i = 0; i < runs->all->len; i++)
        held += connection__caller(((struct run *)runs->all->pdata[i])->connection)->uid == user;
    if (held >= config->user_runs)
        return fail(error,
                    "the monitor allows a user %u runs at a time (its setting max-user-runs)",
                    config->user_runs);
    if (leaks && !config->capture.leaks)
        return fail(error, "the monitor tracks leaks only for its own version of mpitrace");
    return user_options__check_budget(&config->users, overrides->exact, &overrides->budget_percent,
                                      error);
}

static void on_begin(struct connection *connection, struct message *request, void *context)
{
    struct runs *runs = context;
    const struct ucred *caller = connection__caller(connection);
    const char *marker = message__text(request);
    struct overrides overrides = {.exact = message__number(request)};
    g_autoptr(GError) error = NULL;
    struct lineage lineage = {0};

    overrides.budget_percent = (double)message__number(request) / BUDGET_UNITS_PER_PERCENT;

    bool leaks = message__number(request);

    if (request->broken || !*marker || strlen(marker) > MAX_MARKER_BYTES ||
        g_datalist_get_data(connection__data(connection), DATA_KEY))
        fail(&error, "the request is malformed");
    else if (!runs->session || !caller->pid || procfs__lineage(caller->pid, &lineage))
        fail(&error, "the monitor cannot see this process from its PID namespace");
    else
        check_limits(runs, caller->uid, &overrides, leaks, &error);
    if (error) {
        connection__refuse(connection, STATUS_REFUSED, "%s", error->message);
        return;
    }

    struct run *run = g_new(struct run, 1);

    overrides.ticket = ++runs->last_ticket;
    *run = (struct run){runs,
                        connection,
                        g_strdup(marker),
                        discovery__open_gate(runs->session, marker, caller->uid),
                        overrides,
                        .caller_start_ticks = lineage.start_ticks};
    g_ptr_array_add(runs->all, run);
    g_datalist_set_data_full(connection__data(connection), DATA_KEY, run, free_run);
    send_news(connection, NEWS_NOTHING, NULL);
}

static struct run *run_or_refuse(struct connection *connection)
{
    struct run *run = g_datalist_get_data(connection__data(connection), DATA_KEY);

    if (run && !run->end_timer)
        return run;
    connection__refuse(connection, STATUS_REFUSED, "this connection has no run");
    return NULL;
}

static void on_snapshot(struct connection *connection, struct message *request G_GNUC_UNUSED,
                        void *context G_GNUC_UNUSED)
{
    const struct run *run = run_or_refuse(connection);

    if (!run)
        return;
    node_tracing__snapshot(run->runs->session, run->overrides.ticket);
    send_news(connection, NEWS_NOTHING, NULL);
}

static void end_run(struct run *run)
{
    send_news(run->connection, NEWS_NO_MORE, NULL);
    g_datalist_remove_data(connection__data(run->connection), DATA_KEY);
}

static gboolean try_to_end(gpointer data)
{
    struct run *run = data;

    if (clock__now_ns() < run->end_at_ns &&
        node_tracing__has_running_job(run->runs->session, run->overrides.ticket))
        return G_SOURCE_CONTINUE;
    run->ending = true;
    node_tracing__snapshot(run->runs->session, run->overrides.ticket);
    end_run(run);
    return G_SOURCE_REMOVE;
}

static void on_end(struct connection *connection, struct message *request,
                   void *context G_GNUC_UNUSED)
{
    struct run *run = run_or_refuse(connection);

    if (!run)
        return;
    run->end_at_ns = message__number(request) ? clock__now_ns() + STRAGGLER_WAIT_NS : 0;
    run->end_timer = g_timeout_add(STRAGGLER_POLL_MS, try_to_end, run);
}

struct runs *runs__new(const struct monitor_config *config, struct session *session,
                       struct server *server)
{
    static const struct request_kind kinds[] = {{REQUEST_RUN_BEGIN, on_begin},
                                                {REQUEST_RUN_SNAPSHOT, on_snapshot},
                                                {REQUEST_RUN_END, on_end},
                                                {0}};
    struct runs *runs = g_new(struct runs, 1);

    *runs = (struct runs){.config = config, .session = session, .all = g_ptr_array_new()};
    server__add_kinds(server, kinds, runs);
    return runs;
}

void runs__close(struct runs *runs)
{
    runs->session = NULL;
    while (runs->all->len)
        end_run(runs->all->pdata[0]);
}

void runs__free(struct runs *runs)
{
    g_ptr_array_unref(runs->all);
    g_free(runs);
}

unsigned runs__count(const struct runs *runs)
{
    return runs->all->len;
}

static bool descends_from_caller(const struct run *run, pid_t pid)
{
    struct lineage lineage;

    for (int i = 0; i < MAX_ANCESTORS && !procfs__lineage(pid, &lineage); i++) {
        if (pid == connection__caller(run->connection)->pid)
            return lineage.start_ticks == run->caller_start_ticks;
        pid = lineage.parent;
    }
    return false;
}

struct overrides runs__overrides_for(const struct runs *runs, pid_t pid)
{
    g_autofree char *marker = launcher__getenv(pid, SESSION_MARKER_VARIABLE);

    /* Newest first, since one run may be the command of another. */
    for (guint i = runs->all->len; i-- > 0;) {
        const struct run *run = runs->all->pdata[i];
        bool has_marker = !g_strcmp0(marker, run->marker);

        if (connection__may_see(run->connection, pid) &&
            (marker ? has_marker : descends_from_caller(run, pid)))
            return run->overrides;
    }
    return (struct overrides){0};
}

void runs__tell(struct runs *runs, const struct record *record, GBytes *bytes, enum run_news news)
{
    for (guint i = 0; i < runs->all->len; i++) {
        const struct run *run = runs->all->pdata[i];

        if (run->overrides.ticket == record->origin.ticket)
            send_news(run->connection, run->ending ? NEWS_JOB_ENDED : news, bytes);
    }
}
