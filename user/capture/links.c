#include "capture/links.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MAX_CLOSING_THREADS 256

/* From the UAPI header of Linux 6.6; older headers and libbpf do not have these. */
#define UPROBE_MULTI_RETURN 1

struct link_request {
    u32 program_fd, target_fd, attach_type, flags;
    u64 path, offsets, reference_counter_offsets, cookies;
    u32 count, probe_flags, pid, padding;
};

static GThreadPool *closers;
static gint unclosed;

static int create_link(int program_fd, struct link_request *request)
{
    int link;

    request->program_fd = program_fd;
    request->attach_type = ATTACH_UPROBE_MULTI;
    link = syscall(SYS_bpf, BPF_LINK_CREATE, request, sizeof(*request));
    return link < 0 ? -errno : link;
}

void links__prepare_program(struct bpf_program *program)
{
    bpf_program__set_expected_attach_type(program, (enum bpf_attach_type)ATTACH_UPROBE_MULTI);
}

/*
 * The fix that made the filter match every thread also made a negative pid EINVAL. A kernel
 * without it gets as far as finding that "/" is no regular file.
 */
bool links__can_filter_pid(struct bpf_program *program)
{
    u64 offset = 0;
    struct link_request request = {
        .path = (uintptr_t) "/", .offsets = (uintptr_t)&offset, .count = 1, .pid = (u32)-1};

    return !g_getenv("MPITRACE_NO_PID_FILTER") &&
           create_link(bpf_program__fd(program), &request) == -EINVAL;
}

int links__attach(int program_fd, bool on_return, int file_fd, const GArray *probes, pid_t pid)
{
    static u32 links_made;
    /* By descriptor, so that it is the job's own file whatever its path leads to here. */
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", file_fd);
    g_autofree u64 *offsets = g_new(u64, probes->len);
    g_autofree u64 *cookies = g_new(u64, probes->len);
    struct link_request request = {
        .path = (uintptr_t)path,
        .offsets = (uintptr_t)offsets,
        .cookies = (uintptr_t)cookies,
        .count = probes->len,
        .probe_flags = on_return ? UPROBE_MULTI_RETURN : 0,
        .pid = pid,
    };

    links_made++;
    for (guint i = 0; i < probes->len; i++) {
        const struct probe *probe = &g_array_index(probes, struct probe, i);
        union probe_cookie cookie = {
            {probe->function, {probe->fortran | probe->operation}, links_made}};

        offsets[i] = probe->file_offset;
        cookies[i] = cookie.value;
    }
    return create_link(program_fd, &request);
}

static void close_link(gpointer link_plus_one, gpointer unused)
{
    (void)unused;
    close(GPOINTER_TO_INT(link_plus_one) - 1);
    g_atomic_int_add(&unclosed, -1);
}

void links__close_later(int link)
{
    if (link < 0)
        return;
    if (!closers)
        closers = g_thread_pool_new(close_link, NULL, MAX_CLOSING_THREADS, FALSE, NULL);
    g_atomic_int_inc(&unclosed);
    g_thread_pool_push(closers, GINT_TO_POINTER(link + 1), NULL);
}

void links__close_all_later(GArray *links)
{
    for (guint i = 0; i < links->len; i++)
        links__close_later(g_array_index(links, int, i));
    g_array_set_size(links, 0);
}

bool links__are_closing(void)
{
    return g_atomic_int_get(&unclosed) > 0;
}

void links__wait_for_closing(void)
{
    if (closers)
        g_thread_pool_free(g_steal_pointer(&closers), FALSE, TRUE);
}
