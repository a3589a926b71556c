#include "capture/launch/gate.h"

#include <errno.h>
#include <glib-unix.h>
#include <sys/socket.h>

#include "base/clock.h"

struct gate {
    int listener;
    guint source;
    void (*admit)(pid_t pid, u64 since_ns, void *context);
    void *context;
};

/* Abstract, so that it needs no folder and ends with the tracer. */
struct sockaddr_un gate__address(const char *marker)
{
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, marker, -1);
    struct sockaddr_un address = {.sun_family = AF_UNIX};

    g_snprintf(address.sun_path + 1, sizeof(address.sun_path) - 1, "mpitrace-gate/%s", digest);
    return address;
}

/* One that has not sent its time yet has only just come. */
static u64 waiting_since_ns(int caller)
{
    u64 now_ns = clock__now_ns();
    struct timespec since;

    if (recv(caller, &since, sizeof(since), MSG_DONTWAIT) != sizeof(since))
        return now_ns;
    return MIN((u64)since.tv_sec * SECOND_NS + since.tv_nsec, now_ns);
}

static gboolean on_caller(int listener, GIOCondition condition G_GNUC_UNUSED, gpointer data)
{
    struct gate *gate = data;
    int caller = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    struct ucred peer;

    if (caller < 0)
        return G_SOURCE_CONTINUE;
    if (!getsockopt(caller, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof(peer)}) && peer.pid)
        gate->admit(peer.pid, waiting_since_ns(caller), gate->context);
    close(caller);
    return G_SOURCE_CONTINUE;
}

struct gate *gate__open(const char *marker, void (*admit)(pid_t pid, u64 since_ns, void *context),
                        void *context)
{
    struct sockaddr_un address = gate__address(marker);
    int listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    struct gate *gate;

    if (listener < 0)
        return NULL;
    if (bind(listener, (struct sockaddr *)&address, sizeof(address)) ||
        listen(listener, SOMAXCONN)) {
        close(listener);
        return NULL;
    }
    gate = g_new(struct gate, 1);
    *gate =
        (struct gate){listener, g_unix_fd_add(listener, G_IO_IN, on_caller, gate), admit, context};
    return gate;
}

void gate__close(struct gate *gate)
{
    g_source_remove(gate->source);
    close(gate->listener);
    g_free(gate);
}
