#include "capture/reaper.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define SOCKET 0
#define TRACEFS 1
#define RETRY_MS 20
/* A tracer that was killed closes its own events meanwhile, and they must not be the last. */
#define TRACER_EXIT_US 200000

struct kept {
    u32 batch;
    int descriptor;
};

union control {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int))];
};

/* A descriptor of -1 releases the batch. */
static int send_order(const struct reaper *reaper, u32 batch, int descriptor)
{
    union control control = {{CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS}};
    struct msghdr message = {.msg_iov = &(struct iovec){&batch, sizeof(batch)},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = descriptor < 0 ? 0 : sizeof(control)};

    memcpy(CMSG_DATA(&control.header), &descriptor, sizeof(int));
    return TEMP_FAILURE_RETRY(sendmsg(reaper->socket, &message, MSG_NOSIGNAL)) < 0 ? -errno : 0;
}

static void release(GArray *kept, GArray *doomed, const u32 *only_batch)
{
    for (guint i = kept->len; i-- > 0;) {
        struct kept entry = g_array_index(kept, struct kept, i);

        if (!only_batch || entry.batch == *only_batch) {
            g_array_append_val(doomed, entry.descriptor);
            g_array_remove_index_fast(kept, i);
        }
    }
}

/* Returns false once the tracer has gone. */
static bool take_order(GArray *kept, GArray *doomed)
{
    struct kept entry;
    union control control = {0};
    struct msghdr message = {.msg_iov = &(struct iovec){&entry.batch, sizeof(entry.batch)},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof(control)};

    if (recvmsg(SOCKET, &message, 0) <= 0)
        return false;
    if (message.msg_controllen) {
        memcpy(&entry.descriptor, CMSG_DATA(&control.header), sizeof(int));
        g_array_append_val(kept, entry);
    } else if (!(message.msg_flags & MSG_CTRUNC)) {
        release(kept, doomed, &entry.batch);
    }
    return true;
}

/* Any tracer's, so what a killed reaper left goes too. The kernel refuses those that are in use. */
static void undefine_unused(int definitions)
{
    g_autofree char *folder = g_strdup_printf("/proc/self/fd/%d/events/" EVENT_GROUP, TRACEFS);
    g_autoptr(GDir) events = g_dir_open(folder, 0, NULL);
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);

    for (const char *name; events && (name = g_dir_read_name(events));)
        g_ptr_array_add(names, g_strdup(name));
    g_clear_pointer(&events, g_dir_close);
    for (guint i = 0; i < names->len; i++) {
        if (g_str_has_prefix(names->pdata[i], EVENT_PREFIX))
            dprintf(definitions, "-:" EVENT_GROUP "/%s\n", (char *)names->pdata[i]);
    }
}

/*
 * Each removal stalls whoever is attaching probes. So tracers go first, by sharing the lock on the
 * definitions, and reapers take turns, so that a tracer never queues behind several.
 */
static void remove_next(GArray *doomed, int definitions, int turn, bool *needs_undefining)
{
    if (flock(turn, LOCK_EX | LOCK_NB) || flock(definitions, LOCK_EX | LOCK_NB)) {
        flock(turn, LOCK_UN);
        g_usleep(RETRY_MS * 1000UL);
        return;
    }
    if (!doomed->len)
        undefine_unused(definitions);
    flock(definitions, LOCK_UN);
    *needs_undefining = doomed->len;
    if (doomed->len) {
        close(g_array_index(doomed, int, doomed->len - 1));
        g_array_set_size(doomed, doomed->len - 1);
    }
    flock(turn, LOCK_UN);
}

static void serve(void)
{
    g_autoptr(GArray) kept = g_array_new(FALSE, FALSE, sizeof(struct kept));
    g_autoptr(GArray) doomed = g_array_new(FALSE, FALSE, sizeof(int));
    int definitions = openat(TRACEFS, "uprobe_events", O_WRONLY | O_APPEND);
    int turn = openat(TRACEFS, "uprobe_profile", O_RDONLY);
    bool has_tracer = true, needs_undefining = false;

    while (definitions >= 0 && turn >= 0 && (has_tracer || doomed->len || needs_undefining)) {
        int timeout_ms = doomed->len || needs_undefining ? 0 : -1;

        if (!has_tracer || poll(&(struct pollfd){SOCKET, POLLIN, 0}, 1, timeout_ms) <= 0) {
            remove_next(doomed, definitions, turn, &needs_undefining);
        } else if (!take_order(kept, doomed)) {
            g_usleep(TRACER_EXIT_US);
            release(kept, doomed, NULL);
            has_tracer = false;
            needs_undefining = true;
        }
    }
}

/* It keeps none of the tracer's pipes, nor its terminal or folder. */
static G_GNUC_NORETURN void become_reaper(int socket, int tracefs)
{
    pid_t pid = getpid();
    sigset_t all;

    prctl(PR_SET_NAME, "probe-reaper");
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    dup2(socket, SOCKET);
    dup2(tracefs, TRACEFS);
    closefrom(TRACEFS + 1);
    if (!chdir("/") && write(SOCKET, &pid, sizeof(pid)) > 0)
        serve();
    _exit(0);
}

int reaper__start(struct reaper *reaper, int tracefs)
{
    int ends[2];
    pid_t child;

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
        return -errno;
    child = fork();
    if (child == 0) {
        if (setsid() >= 0 && fork() == 0)
            become_reaper(ends[1], tracefs);
        _exit(0);
    }
    close(ends[1]);
    if (child > 0)
        waitpid(child, NULL, 0);
    if (TEMP_FAILURE_RETRY(read(ends[0], &reaper->pid, sizeof(reaper->pid))) <= 0) {
        close(ends[0]);
        return -EAGAIN;
    }
    reaper->socket = ends[0];
    return 0;
}

int reaper__keep(const struct reaper *reaper, u32 batch, int descriptor)
{
    return send_order(reaper, batch, descriptor);
}

int reaper__release(const struct reaper *reaper, u32 batch)
{
    return send_order(reaper, batch, -1);
}

void reaper__dismiss(struct reaper *reaper)
{
    close(reaper->socket);
    *reaper = (struct reaper){0};
}
