#include "capture/guardian_process.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/clock.h"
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

/* So that what kills the tracer, by name or for want of memory, does not kill this too. */
static void set_apart(void)
{
    g_autofree char *command_line = NULL;
    int score = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    size_t length;
    sigset_t all;

    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    prctl(PR_SET_NAME, NAME);
    if (g_file_get_contents("/proc/self/cmdline", &command_line, &length, NULL)) {
        memset(program_invocation_name, 0, length);
        g_strlcpy(program_invocation_name, NAME, length);
    }
    dprintf(score, "-1000");
}

static void keep_only(int fds[FD_COUNT])
{
    /* By way of higher numbers, as one may stand in another's place. */
    for (int i = 0; i < FD_COUNT; i++)
        fds[i] = fcntl(fds[i], F_DUPFD, FD_COUNT);
    for (int i = 0; i < FD_COUNT; i++)
        dup2(fds[i], i);
    closefrom(FD_COUNT);
}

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
    union order_attachment attachment;
    struct msghdr message = {.msg_iov = &(struct iovec){&order, sizeof(order)},
                             .msg_iovlen = 1,
                             .msg_control = &attachment,
                             .msg_controllen = sizeof(attachment)};
    int link;

    if (recvmsg(SOCKET_FD, &message, 0) <= 0) {
        post->kernel->state->gone = true;
        stops__end_all(STOPPED_FD);
        /* The kernel closes a dead tracer's links one by one, and only then tells of its exit. */
        while (!patrol(post, TRACER_FD, PATROL_MS))
            continue;
        return false;
    }
    if (order.kind == ORDER_RELEASE) {
        release(post, GINT_TO_POINTER(order.pid));
    } else if (CMSG_FIRSTHDR(&message)) {
        memcpy(&link, CMSG_DATA(&attachment.header), sizeof(link));
        keep(post, GINT_TO_POINTER(order.pid), link);
    }
    return order.kind != ORDER_LEAVE;
}

void guardian_process__run(const struct kernel *kernel, int socket, int tracer_pidfd)
{
    struct post post = {kernel, .links = g_hash_table_new_full(NULL, NULL, NULL, close_links)};

    set_apart();
    keep_only((int[]){socket, tracer_pidfd, kernel__map(kernel, "stopped"),
                      kernel__map(kernel, "escapes"), kernel__program_fd(kernel, "list_returns")});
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
