#include "capture/links/links.h"

#include <bpf/libbpf.h>

#include "base/clock.h"
#include "base/loops.h"
#include "capture/links/classic_links.h"
#include "capture/links/closer.h"
#include "capture/links/features.h"

static volatile u64 *attaching_ns;

/* Classic uprobes for one process see all its threads on any kernel. */
bool links__are_classic(void)
{
    return !features__has(FEATURE_MULTI_UPROBES) || !features__has(FEATURE_PID_FILTER);
}

bool links__need_a_mount(void)
{
    return links__are_classic() && !uprobe_events__are_writable();
}

void links__expect_attach(void)
{
    if (links__are_classic())
        uprobe_events__pause_reapers();
}

bool links__start(u64 *attaching_since_ns, GError **error)
{
    attaching_ns = attaching_since_ns;
    return !links__are_classic() || uprobe_events__start(error);
}

void links__prepare_program(struct bpf_program *program)
{
    if (!links__are_classic())
        bpf_program__set_expected_attach_type(program, (enum bpf_attach_type)ATTACH_UPROBE_MULTI);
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
    return multi_link__create(program_fd, path, offsets, cookies, probes->len, pid);
}

static int attach_classic(int program_fd, int file_fd, const GArray *probes, pid_t pid)
{
    g_autofree struct uprobe_event *events = g_new(struct uprobe_event, probes->len);

    for (guint i = 0; i < probes->len; i++) {
        const struct probe *probe = &g_array_index(probes, struct probe, i);

        /* Links that overlap share their events, so no hit is repeated. */
        events[i] = (struct uprobe_event){probe->file_offset, probe->cookie.value, program_fd, 0};
    }
    return classic_links__attach(file_fd, events, probes->len, pid, attaching_ns);
}

int links__attach(int program_fd, int file_fd, const GArray *probes, pid_t pid)
{
    int link;

    *attaching_ns = clock__now_ns();
    closer__outrank_ranks(true);
    link = (links__are_classic() ? attach_classic : attach_multi)(program_fd, file_fd, probes, pid);
    /* First, since a held thread often takes the CPU as soon as the priority drops. */
    *attaching_ns = 0;
    closer__outrank_ranks(false);
    return link;
}

void links__close_all_later(GArray *links)
{
    FOR_EACH_ELEMENT (int, link, links) {
        if (*link >= FIRST_CLASSIC_LINK)
            classic_links__close_later(*link);
        else if (*link >= 0)
            closer__close(*link);
    }
    g_array_set_size(links, 0);
}

void links__stop(void)
{
    closer__finish();
    classic_links__stop();
}
