#include "capture/links/uprobe_events.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/mount.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/log.h"
#include "capture/links/reaper.h"
#include "compat/system.h"

#define TRACEFS_PATH "/sys/kernel/tracing"
#define WANTED_DESCRIPTORS (1 << 20) /* the default of fs.nr_open */
#define PAUSE_MS 1000                /* long enough to span the steps in which a job starts */
#define MAX_LOCK_WAIT_MS 1000

static int tracefs = -1, definitions = -1;
static struct reaper reaper;
static guint pause_timer;
/* By batch, an array of int. Copies of the reaper's, so that no program goes if that is killed. */
static GHashTable *program_links;

static void close_all(gpointer links)
{
    for (guint i = 0; i < ((GArray *)links)->len; i++)
        close(g_array_index((GArray *)links, int, i));
    g_array_unref(links);
}

/* Each probe takes a descriptor, and another for each process. */
static void raise_hard_limit(void)
{
    struct rlimit limit;

    if (!getrlimit(RLIMIT_NOFILE, &limit) && limit.rlim_max < WANTED_DESCRIPTORS)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){WANTED_DESCRIPTORS, WANTED_DESCRIPTORS});
}

bool uprobe_events__are_writable(void)
{
    return !compat__access(TRACEFS_PATH "/uprobe_events", W_OK);
}

/* Where it is not mounted, or read-only, a mount that nobody else sees will do. */
static int open_tracefs(void)
{
    if (uprobe_events__are_writable())
        return open(TRACEFS_PATH, O_PATH | O_CLOEXEC);

    int context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC), root = -1;

    if (context < 0)
        return -1;
    if (!syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
        root = (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, 0);
    close(context);
    return root;
}

bool uprobe_events__start(GError **error)
{
    int status;

    raise_hard_limit();
    program_links = g_hash_table_new_full(NULL, NULL, NULL, close_all);
    tracefs = open_tracefs();
    if (tracefs >= 0)
        definitions = openat(tracefs, "uprobe_events", O_WRONLY | O_APPEND | O_CLOEXEC);
    if (definitions < 0)
        return fail(error,
                    "this kernel needs classic uprobes, but " TRACEFS_PATH "/uprobe_events cannot "
                    "be written: %s; run as root, and in a container mount tracefs there",
                    g_strerror(errno));
    status = reaper__start(&reaper, tracefs);
    return !status ||
           fail(error, "cannot start the process that removes probes: %s", g_strerror(-status));
}

void uprobe_events__stop(void)
{
    g_clear_handle_id(&pause_timer, g_source_remove);
    g_clear_pointer(&program_links, g_hash_table_unref);
    if (reaper.pid)
        reaper__dismiss(&reaper);
    if (definitions >= 0)
        close(definitions);
    if (tracefs >= 0)
        close(tracefs);
    definitions = tracefs = -1;
}

static gboolean end_pause(gpointer unused)
{
    (void)unused;
    flock(definitions, LOCK_UN);
    pause_timer = 0;
    return G_SOURCE_REMOVE;
}

static void lock_shared(int file)
{
    for (int ms = 0; flock(file, LOCK_SH | LOCK_NB) && ms < MAX_LOCK_WAIT_MS; ms++)
        g_usleep(1000);
}

void uprobe_events__pause_reapers(void)
{
    lock_shared(definitions);
    g_clear_handle_id(&pause_timer, g_source_remove);
    pause_timer = g_timeout_add(PAUSE_MS, end_pause, NULL);
}

void uprobe_events__await_removal(void)
{
    int turn = openat(tracefs, TURN_FILE, O_RDONLY | O_CLOEXEC);

    if (turn < 0)
        return;
    lock_shared(turn);
    close(turn);
}

int uprobe_events__switch_on(int id, pid_t pid)
{
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_TRACEPOINT, .size = sizeof(attributes), .config = id, .disabled = true};
    /* Disabled, it still has the program run. */
    int event = (int)syscall(SYS_perf_event_open, &attributes, pid, -1, -1, PERF_FLAG_FD_CLOEXEC);

    return event < 0 ? -errno : event;
}

static int read_id(const char *name)
{
    g_autofree char *path = g_strdup_printf("events/%s/id", name);
    int file = openat(tracefs, path, O_RDONLY | O_CLOEXEC), id;
    char text[16] = "";

    if (file < 0)
        return -errno;
    id = read(file, text, sizeof(text) - 1) > 0 ? (int)strtol(text, NULL, 10) : -EIO;
    close(file);
    return id;
}

static int attach_program(const struct uprobe_event *event, int id, u32 batch)
{
    LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = event->cookie);
    int lasting = uprobe_events__switch_on(id, reaper.pid), link, status;

    if (lasting < 0)
        return lasting;
    link = bpf_link_create(event->program_fd, lasting, BPF_PERF_EVENT, &options);
    status = reaper__keep(&reaper, batch, link < 0 ? lasting : link);
    close(lasting);
    if (link < 0)
        return link;
    if (!g_hash_table_contains(program_links, GUINT_TO_POINTER(batch)))
        g_hash_table_insert(program_links, GUINT_TO_POINTER(batch),
                            g_array_new(FALSE, FALSE, sizeof(int)));
    g_array_append_val(g_hash_table_lookup(program_links, GUINT_TO_POINTER(batch)), link);
    return status;
}

int uprobe_events__define(const struct uprobe_event *event, int file_fd, u32 batch)
{
    /* A name that is taken would gain a second probe, and pids repeat between containers. */
    g_autofree char *name = g_strdup_printf(EVENT_GROUP "/" EVENT_PREFIX "%d_%08x%08x", getpid(),
                                            g_random_int(), g_random_int());
    g_autofree char *line =
        g_strdup_printf("p:%s /proc/self/fd/%d:0x%llx\n", name, file_fd, event->file_offset);
    int id = write(definitions, line, strlen(line)) < 0 ? -errno : read_id(name);

    return id < 0 ? id : attach_program(event, id, batch) ?: id;
}

void uprobe_events__release(u32 batch)
{
    g_hash_table_remove(program_links, GUINT_TO_POINTER(batch));
    reaper__release(&reaper, batch);
}
