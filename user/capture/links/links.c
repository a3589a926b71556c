#include "capture/links/links.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "capture/links/classic_links.h"
#include "capture/links/features.h"
#include "os/detached.h"

#define MAX_CLOSING_THREADS 256
/* A launcher outlives its ranks by less than this, and the tracer ends with it. */
#define PARKING_MS 500

/* From the UAPI header of Linux 6.6; older headers and libbpf do not have this. */

struct link_request {
    u32 program_fd, target_fd, attach_type, flags;
    u64 path, offsets, reference_counter_offsets, cookies;
    u32 count, probe_flags, pid, padding;
};

static gint unclosed;
static GArray *parked; /* int */
static guint parking_timer;
static bool is_parking;
static volatile u64 *attaching_ns;

/* Classic uprobes for one process see all its threads on any kernel. */
bool links__are_classic(void)
{
    return !features__has(FEATURE_MULTI_UPROBES) || !features__has(FEATURE_PID_FILTER);
}

void links__note_progress(void)
{
    *attaching_ns = clock__now_ns();
}

void links__expect_attach(void)
{
    if (links__are_classic())
        uprobe_events__pause_reapers();
}

bool links__start(u64 *attaching_since_ns, GError **error)
{
    attaching_ns = attaching_since_ns;
    parked = g_array_new(FALSE, FALSE, sizeof(int));
    return !links__are_classic() || uprobe_events__start(error);
}

void links__prepare_program(struct bpf_program *program)
{
    if (!links__are_classic())
        bpf_program__set_expected_attach_type(program, (enum bpf_attach_type)ATTACH_UPROBE_MULTI);
}

int links__create_multi(int program_fd, const char *path, const u64 *offsets, const u64 *cookies,
                        u32 count, u32 pid)
{
    struct link_request request = {
        .program_fd = program_fd,
        .attach_type = ATTACH_UPROBE_MULTI,
        .path = (uintptr_t)path,
        .offsets = (uintptr_t)offsets,
        .cookies = (uintptr_t)cookies,
        .count = count,
        .pid = pid,
    };
    int link = (int)syscall(SYS_bpf, BPF_LINK_CREATE, &request, sizeof(request));

    return link < 0 ? -errno : link;
}

static int attach_multi(int program_fd, int file_fd, const GArray *probes, pid_t pid)
{
    static u32 links_made;
    /* By descriptor, so that it is the job's own file whatever its path leads to here. */
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", file_fd);
    g_autofree u64 *offsets = g_new(u64, probes->len);
    g_autofree u64 *cookies = g_new(u64, probes->len);

    links_made++;
    for (guint i = 0; i < probes->len; i++) {
        const struct probe *probe = &g_array_index(probes, struct probe, i);

        offsets[i] = probe->file_offset;
        cookies[i] = probe->cookie.value | (union probe_cookie){.link = links_made}.value;
    }
    return links__create_multi(program_fd, path, offsets, cookies, probes->len, pid);
}

static int attach_classic(int program_fd, int file_fd, const GArray *probes, pid_t pid)
{
    g_autofree struct uprobe_event *events = g_new(struct uprobe_event, probes->len);

    for (guint i = 0; i < probes->len; i++) {
        const struct probe *probe = &g_array_index(probes, struct probe, i);

        /* Links that overlap share their events, so no hit is repeated. */
        events[i] = (struct uprobe_event){probe->file_offset, probe->cookie.value, program_fd, 0};
    }
    return classic_links__attach(file_fd, events, probes->len, pid);
}

/*
 * Placing or removing a probe takes the memory lock of each process on the file. A busy process
 * takes it again and again, and the kernel lets that starve a writer for 4 ms, for each probe,
 * unless the writer is a real-time thread. Where that is not allowed, attaching is merely slower.
 */
static void outrank_ranks(bool outrank)
{
    sched_setscheduler(0, outrank ? SCHED_FIFO : SCHED_OTHER, &(struct sched_param){outrank});
}

int links__attach(int program_fd, int file_fd, const GArray *probes, pid_t pid)
{
    int link;

    links__note_progress();
    outrank_ranks(true);
    link = (links__are_classic() ? attach_classic : attach_multi)(program_fd, file_fd, probes, pid);
    outrank_ranks(false);
    *attaching_ns = 0;
    return link;
}

static gpointer close_link(gpointer link)
{
    outrank_ranks(true);
    close(GPOINTER_TO_INT(link));
    outrank_ranks(false);
    g_atomic_int_add(&unclosed, -1);
    return NULL;
}

static gboolean close_parked(gpointer unused G_GNUC_UNUSED)
{
    parking_timer = 0;
    links__close_all_later(parked);
    return G_SOURCE_REMOVE;
}

void links__park(bool parks)
{
    is_parking = parks;
}

void links__close_later(int link)
{
    if (link >= FIRST_CLASSIC_LINK)
        classic_links__close_later(link);
    if (link < 0 || link >= FIRST_CLASSIC_LINK)
        return;
    if (is_parking) {
        g_array_append_val(parked, link);
        parking_timer = parking_timer ?: g_timeout_add(PARKING_MS, close_parked, NULL);
        return;
    }

    GThread *closer = g_atomic_int_add(&unclosed, 1) < MAX_CLOSING_THREADS
                          ? g_thread_try_new("closer", close_link, GINT_TO_POINTER(link), NULL)
                          : NULL;

    if (closer)
        g_thread_unref(closer);
    else
        close_link(GINT_TO_POINTER(link));
}

void links__close_all_later(GArray *links)
{
    for (guint i = 0; i < links->len; i++)
        links__close_later(g_array_index(links, int, i));
    g_array_set_size(links, 0);
}

static void await_closers(void)
{
    while (g_atomic_int_get(&unclosed) > 0)
        g_usleep(500);
}

/* Only the last to close a link has to wait, so a companion is that. */
static void bequeath_parked(void)
{
    int count = (int)parked->len, done[2];

    if (!count || pipe2(done, O_CLOEXEC))
        return;
    g_array_append_val(parked, done[0]);
    if (detached__fork("link-closer", (int *)parked->data, count + 1)) {
        unclosed = 0;
        for (int link = 0; link < count && !read(count, &(char){0}, 1); link++)
            links__close_later(link);
        await_closers();
        _exit(0);
    }
    links__close_all_later(parked);
    await_closers();
    close(done[1]);
}

void links__stop(void)
{
    g_clear_handle_id(&parking_timer, g_source_remove);
    if (parked)
        bequeath_parked();
    g_clear_pointer(&parked, g_array_unref);
    await_closers();
    classic_links__stop();
}
