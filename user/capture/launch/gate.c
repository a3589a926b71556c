#include "capture/launch/gate.h"

#include <errno.h>
#include <glib-unix.h>
#include <sys/socket.h>

#include "agent/settings.h"
#include "base/clock.h"
#include "capture/kernel/kernel.h"

#define MAX_CALLERS 1024
#define DESCRIPTOR_SHARE 16
#define REASSURE_EVERY_NS (500 * MILLISECOND_NS)

struct gate {
    int listener;
    guint source, turn;
    GQueue callers; /* their sockets */
    guint most_callers;
    u64 reassured_ns;
    bool (*admit)(pid_t pid, u64 since_ns, void *context);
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
    /* It has given up, and its wait ended long ago. */
    if (!recv(caller, &since, 1, MSG_DONTWAIT))
        return now_ns - kernel__hold_limit_ns(NULL);
    return MIN((u64)since.tv_sec * SECOND_NS + since.tv_nsec, now_ns);
}

static void tell(int caller, char news)
{
    send(caller, &news, 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

/* A caller gives up on a tracer that is silent, but not on one that is busy with those before it.
 */
static void reassure(struct gate *gate)
{
    if (clock__now_ns() < gate->reassured_ns + REASSURE_EVERY_NS)
        return;
    gate->reassured_ns = clock__now_ns();
    for (const GList *item = gate->callers.head; item; item = item->next)
        tell(GPOINTER_TO_INT(item->data), GATE_BUSY);
}

static gboolean admit_next(gpointer data)
{
    struct gate *gate = data;
    int caller = GPOINTER_TO_INT(g_queue_pop_head(&gate->callers));
    struct ucred peer;

    reassure(gate);
    if (!getsockopt(caller, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof(peer)}) &&
        peer.pid && gate->admit(peer.pid, waiting_since_ns(caller), gate->context))
        tell(caller, GATE_IS_RANK);
    close(caller);
    if (!gate->callers.length)
        gate->turn = 0;
    return gate->turn != 0;
}

static gboolean on_caller(int listener, GIOCondition condition G_GNUC_UNUSED, gpointer data)
{
    struct gate *gate = data;

    /* Anyone can connect, and must not use up the tracer's descriptors. */
    for (int caller; gate->callers.length < gate->most_callers &&
                     (caller = accept4(listener, NULL, NULL, SOCK_CLOEXEC)) >= 0;)
        g_queue_push_tail(&gate->callers, GINT_TO_POINTER(caller));
    if (gate->callers.length && !gate->turn)
        gate->turn = g_idle_add_full(G_PRIORITY_DEFAULT, admit_next, gate, NULL);
    return G_SOURCE_CONTINUE;
}

struct gate *gate__open(const char *marker, bool (*admit)(pid_t pid, u64 since_ns, void *context),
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
    *gate = (struct gate){listener, g_unix_fd_add(listener, G_IO_IN, on_caller, gate),
                          .most_callers = MIN(getdtablesize() / DESCRIPTOR_SHARE, MAX_CALLERS),
                          .admit = admit, .context = context};
    return gate;
}

void gate__close(struct gate *gate)
{
    g_source_remove(gate->source);
    g_clear_handle_id(&gate->turn, g_source_remove);
    while (gate->callers.length)
        close(GPOINTER_TO_INT(g_queue_pop_head(&gate->callers)));
    close(gate->listener);
    g_free(gate);
}
