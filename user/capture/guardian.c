#include "capture/guardian.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <glib-unix.h>
#include <unistd.h>

#include "base/log.h"
#include "capture/companion.h"
#include "capture/guardian_process.h"
#include "capture/links.h"
#include "capture/returns.h"

#define PATIENCE_MS 1000

struct guardian {
    const struct kernel *kernel;
    int socket;
    guint watch;
    struct ring_buffer *requests; /* only once the process has died */
};

static gboolean on_request(int fd, GIOCondition condition, gpointer requests)
{
    (void)fd, (void)condition;
    ring_buffer__consume(requests);
    return G_SOURCE_CONTINUE;
}

static gboolean on_death(int socket, GIOCondition condition, gpointer data)
{
    struct guardian *guardian = data;
    int ring = kernel__map(guardian->kernel, "escapes");

    (void)socket, (void)condition;
    log__warning("job-guardian was killed, so the job may not survive if mpitrace is killed too; "
                 "end mpitrace with SIGTERM");
    guardian->requests =
        returns__open_requests(guardian->kernel, ring, kernel__map(guardian->kernel, "stopped"));
    guardian->watch = guardian->requests ? g_unix_fd_add_full(G_PRIORITY_HIGH, ring, G_IO_IN,
                                                              on_request, guardian->requests, NULL)
                                         : 0;
    return G_SOURCE_REMOVE;
}

struct guardian *guardian__start(const struct kernel *kernel, GError **error)
{
    struct guardian *guardian;
    int ends[2];
    char ready;

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends)) {
        fail(error, "cannot start the guardian process: %s", g_strerror(errno));
        return NULL;
    }
    guardian_process__spawn(kernel, ends[1]);
    close(ends[1]);
    if (recv(ends[0], &ready, 1, 0) != 1) {
        close(ends[0]);
        fail(error, "cannot start the guardian process; raise the limits on processes, open files "
                    "and memory (ulimit -a)");
        return NULL;
    }
    guardian = g_new(struct guardian, 1);
    *guardian = (struct guardian){kernel, .socket = ends[0]};
    guardian->watch =
        g_unix_fd_add_full(G_PRIORITY_HIGH, ends[0], G_IO_HUP, on_death, guardian, NULL);
    return guardian;
}

/* link may be negative. A guardian that is stopped must not stop the tracer. */
static void send_order(struct guardian *guardian, struct order order, int link)
{
    g_poll(&(GPollFD){guardian->socket, G_IO_OUT, 0}, 1, PATIENCE_MS);
    if (companion__send(guardian->socket, &order, sizeof(order), link, MSG_DONTWAIT) < 0)
        log__debug("cannot reach the guardian: %s", g_strerror(errno));
}

void guardian__keep(struct guardian *guardian, pid_t pid, int link)
{
    g_autoptr(GArray) descriptors = links__descriptors(link);

    for (guint i = 0; i < descriptors->len; i++)
        send_order(guardian, (struct order){ORDER_KEEP, pid}, g_array_index(descriptors, int, i));
}

void guardian__release(struct guardian *guardian, pid_t pid)
{
    send_order(guardian, (struct order){ORDER_RELEASE, pid}, -1);
}

void guardian__dismiss(struct guardian *guardian)
{
    send_order(guardian, (struct order){.kind = ORDER_LEAVE}, -1);
    g_poll(&(GPollFD){guardian->socket, G_IO_HUP, 0}, 1, PATIENCE_MS);
    g_clear_handle_id(&guardian->watch, g_source_remove);
    ring_buffer__free(guardian->requests);
    close(guardian->socket);
    g_free(guardian);
}
