#include "live/tracers.h"

#include <errno.h>
#include <unistd.h>

#include "base/log.h"
#include "live/monitor_protocol.h"
#include "socket/client.h"

struct tracer {
    int fd;
    pid_t pid;
};

struct tracers {
    GArray *connections;
};

/* A tracer listens under one name for each of its processes, and one connection serves for all. */
static int add_tracer(struct tracers *tracers, int fd)
{
    struct ucred server = {0};

    if (fd < 0)
        return fd;
    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &server, &(socklen_t){sizeof(server)});
    FOR_EACH_ELEMENT (struct tracer, known, tracers->connections)
        if (known->pid == server.pid)
            return close(fd);
    g_array_append_vals(tracers->connections, &(struct tracer){fd, server.pid}, 1);
    return 0;
}

static void add_all(struct tracers *tracers)
{
    g_autoptr(GHashTable) tried = g_hash_table_new(g_str_hash, g_str_equal);
    g_autofree char *table = NULL;

    add_tracer(tracers, client__connect(monitor_socket_path()));
    g_file_get_contents("/proc/net/unix", &table, NULL, NULL);

    g_auto(GStrv) rows = g_strsplit(table ?: "", "\n", -1);

    for (char **row = rows; *row; row++) {
        char *name = strstr(*row, " @mpitrace/");

        if (name && g_hash_table_add(tried, name))
            add_tracer(tracers, client__connect_at_once(name + 1));
    }
}

struct tracers *tracers__connect(const char *socket_path, GError **error)
{
    g_autoptr(tracers_t) tracers = g_new(struct tracers, 1);
    int status = 0;

    tracers->connections = g_array_new(FALSE, FALSE, sizeof(struct tracer));
    if (socket_path)
        status = add_tracer(tracers, client__connect(socket_path));
    else
        add_all(tracers);
    if (!status)
        return g_steal_pointer(&tracers);
    fail(error, "cannot reach a monitor at %s: %s; check that it is running", socket_path,
         g_strerror(-status));
    return NULL;
}

void tracers__free(struct tracers *tracers)
{
    FOR_EACH_ELEMENT (struct tracer, tracer, tracers->connections)
        if (tracer->fd >= 0)
            close(tracer->fd);
    g_array_unref(tracers->connections);
    g_free(tracers);
}

/* Returns why it could not be asked, or NULL. */
static const char *ask(int fd, const struct message *request, GPtrArray *statuses)
{
    SCOPED_MESSAGE(reply);
    int status = client__send(fd, request) ?: client__receive(fd, &reply);

    if (status)
        return status == -ECONNRESET ? "" : g_strerror(-status);
    if (message__number(&reply))
        return g_intern_string(message__text(&reply));
    while (message__has_more(&reply) && !reply.broken) {
        struct rank_status *rank = rank_status__read(&reply);
        bool is_repeat = rank_status__find(statuses, rank->state.pid);

        g_ptr_array_add(statuses, rank);
        if (is_repeat || reply.broken)
            g_ptr_array_remove_index(statuses, statuses->len - 1);
    }
    return reply.broken ? "it is another version of mpitrace" : NULL;
}

GPtrArray *tracers__locate(struct tracers *tracers, enum status_depth depth, const char *job_key)
{
    GPtrArray *statuses = rank_status__new_list();
    SCOPED_MESSAGE(request);

    message__add_text(&request, REQUEST_STATUS);
    message__add_number(&request, depth);
    message__add_text(&request, job_key);
    FOR_EACH_ELEMENT (struct tracer, tracer, tracers->connections) {
        const char *problem = tracer->fd < 0 ? NULL : ask(tracer->fd, &request, statuses);

        if (!problem)
            continue;
        if (*problem)
            log__warning("the tracer with PID %d does not answer: %s", tracer->pid, problem);
        close(tracer->fd);
        tracer->fd = -1;
    }
    rank_status__sort(statuses);
    return statuses;
}
