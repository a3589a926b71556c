#include "monitor/user_tracers.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/loops.h"
#include "live/monitor_protocol.h"
#include "monitor/user_tracer.h"
#include "os/exit_notifier.h"
#include "os/procfs.h"

/* A tracer outranks the node's jobs for this much CPU time at once, and a tenth from then on. */
#define BURST_NS (2 * SECOND_NS)
#define TIME_SHARE 10
#define REVIEW_INTERVAL_S 1

struct user_tracers {
    const struct monitor_config *config;
    GPtrArray *all;
};

struct child {
    struct user_tracers *tracers;
    uid_t user;
    pid_t pid;
    int lifeline; /* either end learns by it that the other has finished */
    struct exit_notifier *exit_notifier;
    guint review_timer;
    u64 running_ns, paid_until_ns;
    bool is_demoted;
};

static void free_child(gpointer data)
{
    struct child *child = data;

    g_clear_pointer(&child->exit_notifier, exit_notifier__free);
    g_clear_handle_id(&child->review_timer, g_source_remove);
    close(child->lifeline);
    g_free(child);
}

/* From here, since its user can keep the tracer's own loop busy. */
static gboolean review_priority(gpointer data)
{
    struct child *child = data;
    u64 now_ns = clock__now_ns();
    bool was_demoted = child->is_demoted;
    struct schedstat used;

    if (procfs__schedstat(child->pid, child->pid, &used))
        return G_SOURCE_CONTINUE;
    child->paid_until_ns =
        MAX(child->paid_until_ns, now_ns) + (used.running_ns - child->running_ns) * TIME_SHARE;
    child->running_ns = used.running_ns;
    child->is_demoted = child->paid_until_ns > now_ns + BURST_NS * TIME_SHARE;
    if (child->is_demoted || was_demoted)
        setpriority(PRIO_PROCESS, child->pid, child->is_demoted ? 0 : -20);
    return G_SOURCE_CONTINUE;
}

static void on_exit_of_child(void *data)
{
    struct child *child = data;
    int status = 0;

    waitpid(child->pid, &status, 0);
    if (WIFSIGNALED(status))
        log__warning("the tracer of user %u ended by signal %d", child->user, WTERMSIG(status));
    g_ptr_array_remove(child->tracers->all, child);
}

static bool check_limits(const struct user_tracers *tracers, uid_t user, GError **error)
{
    const struct monitor_config *config = tracers->config;
    unsigned all = 0, own = 0;

    FOR_EACH (struct child, child, tracers->all) {
        /* Its user may ask again before the kernel has done away with it. */
        bool is_at_work = poll(&(struct pollfd){child->lifeline, POLLIN, 0}, 1, 0) <= 0;

        all += is_at_work;
        own += is_at_work && child->user == user;
    }
    if (own >= config->user_tracers)
        return fail(error,
                    "this needs a tracer of its own, and the monitor allows a user %u at a time "
                    "(its setting max-user-tracers)",
                    config->user_tracers);
    return all < config->tracers ||
           fail(error,
                "this needs a tracer of its own, and the monitor allows %u on the node (its "
                "setting max-tracers)",
                config->tracers);
}

/* By exec, so that it has none of the monitor's memory, and so nothing of other users' jobs. */
static int spawn(pid_t *pid, int caller, int lifeline)
{
    char *arguments[] = {"mpitrace", "monitor", "--" USER_TRACER_OPTION, NULL};
    posix_spawn_file_actions_t actions;
    int error;

    posix_spawn_file_actions_init(&actions);
    error = posix_spawn_file_actions_adddup2(&actions, lifeline, USER_TRACER_LIFELINE_FD)
                ?: posix_spawn_file_actions_adddup2(&actions, caller, USER_TRACER_CALLER_FD)
                ?: posix_spawn(pid, "/proc/self/exe", &actions, NULL, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

/* Returns 0 or an errno. */
static int start(struct user_tracers *tracers, struct connection *connection)
{
    struct user_limits limits = tracers->config->users;
    struct child *child;
    int ends[2], caller, error;

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
        return errno;
    child = g_new(struct child, 1);
    *child = (struct child){tracers, connection__caller(connection)->uid, .lifeline = ends[0]};
    limits.others_percent = tracers->config->capture.budget_percent;
    caller = connection__give_away(connection, USER_TRACER_FIRST_FREE_FD);
    error = caller < 0 || send(ends[0], &limits, sizeof(limits), 0) < 0
                ? errno
                : spawn(&child->pid, caller, ends[1]);
    close(ends[1]);
    if (caller >= 0)
        close(caller);
    if (!error)
        child->exit_notifier = exit_notifier__new(child->pid, on_exit_of_child, child);
    if (child->exit_notifier) {
        child->review_timer = g_timeout_add_seconds(REVIEW_INTERVAL_S, review_priority, child);
        g_ptr_array_add(tracers->all, child);
        return 0;
    }
    if (!error) {
        error = errno;
        kill(child->pid, SIGKILL);
        waitpid(child->pid, NULL, 0);
    }
    free_child(child);
    return error;
}

static void on_start(struct connection *connection, struct message *request G_GNUC_UNUSED,
                     void *tracers)
{
    g_autoptr(GError) error = NULL;
    int cause = 0;

    if (check_limits(tracers, connection__caller(connection)->uid, &error))
        cause = start(tracers, connection);
    if (cause) {
        /* The caller may only see that its connection closes. */
        fail(&error, "cannot start a tracer for a user: %s", g_strerror(cause));
        log__warning("%s", error->message);
    }
    if (error)
        connection__refuse(connection, STATUS_REFUSED, "%s", error->message);
}

struct user_tracers *user_tracers__new(const struct monitor_config *config, struct server *server)
{
    static const struct request_kind kinds[] = {{REQUEST_TRACER_START, on_start}, {0}};
    struct user_tracers *tracers = g_new(struct user_tracers, 1);

    *tracers = (struct user_tracers){config, g_ptr_array_new_with_free_func(free_child)};
    server__add_kinds(server, kinds, tracers);
    return tracers;
}

void user_tracers__free(struct user_tracers *tracers)
{
    g_ptr_array_unref(tracers->all);
    g_free(tracers);
}

unsigned user_tracers__count(const struct user_tracers *tracers)
{
    return tracers->all->len;
}
