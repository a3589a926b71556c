#include "capture/launch/gate.h"

#include <errno.h>
#include <glib-unix.h>
#include <poll.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "capture/kernel/kernel.h"
#include "os/descriptors.h"
#include "os/procfs.h"

#define MAX_CALLERS 1024
#define MAX_STRANGERS_AT_ONCE 16
#define DESCRIPTOR_SHARE 16
#define ANNOUNCEMENT_WAIT_MS 200
#define REASSURE_EVERY_MS 500

struct gate {
    int listener;
    guint source;
    struct turns *turns;
    uid_t user;
    GQueue callers, leavers; /* their sockets */
    guint most_callers;
    guint reassurer; /* a timer, while there are callers */
    visit_handler *admit;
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

/*
 * One that has not sent its time yet has only just come. Only a tracer without privilege waits for
 * that, and takes its descriptor, and only from its own user.
 */
static u64 waiting_since_ns(int caller, uid_t uid, int *memory_fd)
{
    u64 now_ns = clock__now_ns();
    bool is_own = uid && uid == geteuid();
    struct timespec since;

    if (is_own)
        poll(&(struct pollfd){caller, POLLIN, 0}, 1, ANNOUNCEMENT_WAIT_MS);
    if ((is_own ? descriptors__receive(caller, &since, sizeof(since), memory_fd, 1, MSG_DONTWAIT)
                : recv(caller, &since, sizeof(since), MSG_DONTWAIT)) != sizeof(since))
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
static gboolean reassure(gpointer data)
{
    struct gate *gate = data;

    if (!gate->callers.length) {
        gate->reassurer = 0;
        return G_SOURCE_REMOVE;
    }
    for (const GList *item = gate->callers.head; item; item = item->next)
        tell(GPOINTER_TO_INT(item->data), GATE_BUSY);
    for (const GList *item = gate->leavers.head; item; item = item->next)
        tell(GPOINTER_TO_INT(item->data), GATE_BUSY);
    return G_SOURCE_CONTINUE;
}

/* By its pid as well, which may have gone to another user's process while the caller waited. */
static bool find_peer(const struct gate *gate, int caller, struct ucred *peer)
{
    return !getsockopt(caller, SOL_SOCKET, SO_PEERCRED, peer, &(socklen_t){sizeof(*peer)}) &&
           peer->pid &&
           (!gate->user || (peer->uid == gate->user && procfs__user(peer->pid) == gate->user));
}

static void admit_next(void *subject, void *unused);

/* Anyone can connect, and must not use up the tracer's descriptors. */
static void accept_callers(struct gate *gate)
{
    struct ucred peer;

    for (int caller, strangers = 0;
         strangers < MAX_STRANGERS_AT_ONCE &&
         turns__waiting(gate->turns, gate->user) < gate->most_callers &&
         (caller = accept4(gate->listener, NULL, NULL, SOCK_CLOEXEC)) >= 0;) {
        if (find_peer(gate, caller, &peer)) {
            g_queue_push_tail(&gate->callers, GINT_TO_POINTER(caller));
            turns__add(gate->turns, gate->user, (struct turn){.take = admit_next, .subject = gate});
            if (!gate->reassurer)
                gate->reassurer =
                    g_timeout_add_full(G_PRIORITY_HIGH, REASSURE_EVERY_MS, reassure, gate, NULL);
        } else {
            close(caller);
            strangers++;
        }
    }
}

static void hang_up(GQueue *sockets)
{
    while (sockets->length)
        close(GPOINTER_TO_INT(g_queue_pop_head(sockets)));
}

static void serve(struct gate *gate, int caller, struct visit *visit)
{
    struct ucred peer;

    if (!find_peer(gate, caller, &peer))
        return;
    visit->pid = peer.pid;
    visit->since_ns = waiting_since_ns(caller, peer.uid, &visit->memory_fd);
    gate->admit(visit, gate->context);
    if (visit->memory_fd >= 0)
        close(visit->memory_fd);
    if (visit->is_rank)
        tell(caller, GATE_IS_RANK);
    if (visit->has_segment)
        descriptors__send(caller, &(struct iovec){&(char){GATE_SEGMENT}, 1}, 1, visit->segment_fds,
                          SEGMENT_FILES, MSG_DONTWAIT);
}

static void admit_next(void *subject, void *unused G_GNUC_UNUSED)
{
    struct gate *gate = subject;
    int caller = GPOINTER_TO_INT(g_queue_pop_head(&gate->callers));
    struct visit visit = {.memory_fd = -1};

    serve(gate, caller, &visit);
    if (visit.leaves_with_others)
        g_queue_push_tail(&gate->leavers, GINT_TO_POINTER(caller));
    else
        close(caller);
    /* Or the first ranks would seem to wait for late ones in their first calls. */
    accept_callers(gate);
    if (!gate->callers.length || gate->leavers.length >= gate->most_callers)
        hang_up(&gate->leavers);
}

static gboolean on_caller(int listener G_GNUC_UNUSED, GIOCondition condition G_GNUC_UNUSED,
                          gpointer gate)
{
    accept_callers(gate);
    return G_SOURCE_CONTINUE;
}

struct gate *gate__open(const char *marker, struct turns *turns, uid_t user, visit_handler *admit,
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
    *gate = (struct gate){listener,
                          g_unix_fd_add(listener, G_IO_IN, on_caller, gate),
                          turns,
                          user,
                          .most_callers = MIN(getdtablesize() / DESCRIPTOR_SHARE, MAX_CALLERS),
                          .admit = admit,
                          .context = context};
    return gate;
}

void gate__close(struct gate *gate)
{
    g_source_remove(gate->source);
    g_clear_handle_id(&gate->reassurer, g_source_remove);
    turns__cancel(gate->turns, gate);
    hang_up(&gate->callers);
    hang_up(&gate->leavers);
    close(gate->listener);
    g_free(gate);
}
