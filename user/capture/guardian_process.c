#include "capture/guardian_process.h"

#include <bpf/libbpf.h>
#include <poll.h>
#include <signal.h>
#include <sys/pidfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "capture/companion.h"
#include "capture/links.h"
#include "capture/returns.h"
#include "capture/stops.h"

#define NAME "job-guardian"
/* A BPF program that was already running when the tracer died ends well within this. */
#define LAST_STOP_DELAY_US 50000
#define PATROL_MS 1000

/* Its descriptors. Any that it receives come after these, so none is taken for stderr. */
enum {
    SOCKET_FD,
    TRACER_FD,
    STOPPED_FD,
    ESCAPES_FD,
    LISTER_FD,
    FD_COUNT
};

struct post {
    const struct kernel *kernel;
    struct ring_buffer *requests;
    GHashTable *links; /* by pid, an array of int */
};

/* Does its standing duties until fd is readable, or for at most timeout_ms. */
static bool patrol(struct post *post, int fd, int timeout_ms)
{
    struct pollfd awaited[] = {{fd, POLLIN, 0}, {ESCAPES_FD, POLLIN, 0}};
    struct tracer_state *state = post->kernel->state;

    poll(awaited, G_N_ELEMENTS(awaited), timeout_ms);
    ring_buffer__consume(post->requests);

    u64 next_patrol_ns = clock__now_ns() + PATROL_MS * MILLISECOND_NS;

    /* The tracer may be alive, and itself stopped or blocked. */
    if (state->gone ||
        stops__any_began_before(STOPPED_FD,
                                next_patrol_ns - MIN(next_patrol_ns, state->hold_limit_ns))) {
        state->unresponsive = true;
        stops__end_all(STOPPED_FD);
    }
    return awaited[0].revents;
}

static void pass_time(void *post)
{
    patrol(post, -1, 1);
}

static void close_links(gpointer links)
{
    links__close_all_later(links);
    g_array_unref(links);
}

static void keep(struct post *post, gpointer pid, int link)
{
    if (!g_hash_table_contains(post->links, pid))
        g_hash_table_insert(post->links, pid, g_array_new(FALSE, FALSE, sizeof(int)));
    g_array_append_val(g_hash_table_lookup(post->links, pid), link);
}

static void release(struct post *post, gpointer pid)
{
    g_autoptr(GHashTable) only = g_hash_table_new(NULL, NULL);

    g_hash_table_add(only, pid);
    if (!kill(GPOINTER_TO_INT(pid), 0))
        returns__restore_abandoned(LISTER_FD, only, pass_time, post);
    g_hash_table_remove(post->links, pid);
}

/* Returns false after the last order. */
static bool take_order(struct post *post)
{
    struct order order;
    int link;

    if (companion__receive(SOCKET_FD, &order, sizeof(order), &link) <= 0) {
        post->kernel->state->gone = true;
        stops__end_all(STOPPED_FD);
        /* The kernel closes a dead tracer's links one by one, and only then tells of its exit. */
        while (!patrol(post, TRACER_FD, PATROL_MS))
            continue;
        return false;
    }
    if (order.kind == ORDER_RELEASE) {
        release(post, GINT_TO_POINTER(order.pid));
    } else if (link >= 0) {
        keep(post, GINT_TO_POINTER(order.pid), link);
    }
    return order.kind != ORDER_LEAVE;
}

static G_GNUC_NORETURN void run(const struct kernel *kernel)
{
    struct post post = {kernel, .links = g_hash_table_new_full(NULL, NULL, NULL, close_links)};

    post.requests = returns__open_requests(kernel, ESCAPES_FD, STOPPED_FD);
    if (!post.requests || send(SOCKET_FD, "", 1, MSG_NOSIGNAL) != 1)
        _exit(1);
    while (!patrol(&post, SOCKET_FD, PATROL_MS) || take_order(&post))
        continue;
    if (g_hash_table_size(post.links))
        returns__restore_abandoned(LISTER_FD, post.links, pass_time, &post);
    g_hash_table_unref(post.links);
    while (links__are_closing())
        pass_time(&post);
    close(SOCKET_FD);
    g_usleep(LAST_STOP_DELAY_US);
    ring_buffer__consume(post.requests);
    stops__end_all(STOPPED_FD);
    _exit(0);
}

void guardian_process__spawn(const struct kernel *kernel, int socket)
{
    int tracer = pidfd_open(getpid(), 0);
    int fds[FD_COUNT] = {socket, tracer, kernel__map(kernel, "stopped"),
                         kernel__map(kernel, "escapes"),
                         kernel__program_fd(kernel, "list_returns")};

    if (tracer >= 0 && companion__fork(NAME, fds, FD_COUNT))
        run(kernel);
    close(tracer);
}
