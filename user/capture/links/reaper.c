#include "capture/links/reaper.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <poll.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <unistd.h>

#include "os/descriptors.h"
#include "os/detached.h"

#define SOCKET 0
#define TRACEFS 1
#define RETRY_MS 20
/* A tracer that was killed closes its own events meanwhile, and they must not be the last. */
#define TRACER_EXIT_US 200000

struct kept {
    u32 batch;
    int descriptor;
};

struct order {
    u32 batch;
    u32 is_release; /* else a descriptor comes with it */
};

static int send_order(const struct reaper *reaper, struct order order, int descriptor)
{
    return descriptors__send(reaper->socket, &(struct iovec){&order, sizeof(order)}, 1, &descriptor,
                             1, 0) < 0
               ? -errno
               : 0;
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
    struct order order;
    int descriptor;

    if (descriptors__receive(SOCKET, &order, sizeof(order), &descriptor, 1, 0) <= 0)
        return false;
    if (order.is_release)
        release(kept, doomed, &order.batch);
    else if (descriptor >= 0)
        g_array_append_vals(kept, &(struct kept){order.batch, descriptor}, 1);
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
    int turn = openat(TRACEFS, TURN_FILE, O_RDONLY);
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

static G_GNUC_NORETURN void run(void)
{
    pid_t pid = getpid();

    if (write(SOCKET, &pid, sizeof(pid)) > 0)
        serve();
    _exit(0);
}

int reaper__start(struct reaper *reaper, int tracefs)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
        return -errno;
    if (detached__fork_helper("probe-reaper", (int[]){[SOCKET] = ends[1], [TRACEFS] = tracefs}, 2))
        run();
    close(ends[1]);
    if (TEMP_FAILURE_RETRY(read(ends[0], &reaper->pid, sizeof(reaper->pid))) <= 0) {
        close(ends[0]);
        return -EAGAIN;
    }
    reaper->socket = ends[0];
    return 0;
}

int reaper__keep(const struct reaper *reaper, u32 batch, int descriptor)
{
    return send_order(reaper, (struct order){batch, false}, descriptor);
}

int reaper__release(const struct reaper *reaper, u32 batch)
{
    return send_order(reaper, (struct order){batch, true}, -1);
}

void reaper__dismiss(struct reaper *reaper)
{
    close(reaper->socket);
    *reaper = (struct reaper){0};
}
