#include "capture/kernel/mmap_events.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <glib-unix.h>
#include <linux/perf_event.h>

#include "base/clock.h"

#define PAGES_PER_CPU 16

/*
 * Waking the tracer costs the process that maps a file an interrupt, so the rings are polled while
 * records come. The first record after a lull wakes it through a second set of rings, the bells.
 * Those are emptied only in a lull, and ring no more once they are full.
 */
#define BUSY_POLL_MS 3
#define BUSY_FOR_NS (50 * MILLISECOND_NS)
#define IDLE_POLL_MS 1000 /* for a record that came just as the bells were emptied */

struct mmap_events {
    struct mmap_events_client client;
    int map;
    struct perf_buffer *rings, *bells;
    guint rings_source, bells_source, timer;
    u64 busy_until_ns;
};

struct mmap2_record {
    struct perf_event_header header;
    u32 pid, tid;
    u64 start, bytes, file_offset;
    u32 major, minor;
    u64 inode, generation;
    u32 protection, flags;
    char name[];
};

static enum bpf_perf_event_ret on_record(void *data, int cpu G_GNUC_UNUSED,
                                         struct perf_event_header *header)
{
    struct mmap_events *events = data;
    const struct mmap_events_client *client = &events->client;
    struct mmap2_record *record = (struct mmap2_record *)header;

    events->busy_until_ns = clock__now_ns() + BUSY_FOR_NS;
    if (header->type == PERF_RECORD_LOST)
        client->lost(client->context);
    /* Such a record begins with the pid too. */
    if (header->type == PERF_RECORD_COMM && (header->misc & PERF_RECORD_MISC_COMM_EXEC))
        client->replaced((pid_t)record->pid, client->context);
    /* A process outside the tracer's PID namespace has no number. */
    if (header->type == PERF_RECORD_MMAP2 && record->pid && record->inode) {
        struct maps_line line = {record->start,       record->start + record->bytes,
                                 record->file_offset, (u64)record->major << 32 | record->minor,
                                 record->inode,       record->name};

        client->mapped((pid_t)record->pid, &line, record->generation, client->context);
    }
    return LIBBPF_PERF_EVENT_CONT;
}

static enum bpf_perf_event_ret discard(void *data G_GNUC_UNUSED, int cpu G_GNUC_UNUSED,
                                       struct perf_event_header *header G_GNUC_UNUSED)
{
    return LIBBPF_PERF_EVENT_CONT;
}

static gboolean on_half_full(int fd G_GNUC_UNUSED, GIOCondition condition G_GNUC_UNUSED,
                             gpointer rings)
{
    perf_buffer__consume(rings);
    return G_SOURCE_CONTINUE;
}

static gboolean poll_rings(gpointer data);

static gboolean on_bell(int fd G_GNUC_UNUSED, GIOCondition condition G_GNUC_UNUSED, gpointer data)
{
    struct mmap_events *events = data;

    events->bells_source = 0;
    g_source_remove(events->timer);
    events->timer = g_timeout_add(1, poll_rings, events);
    return G_SOURCE_REMOVE;
}

static gboolean poll_rings(gpointer data)
{
    struct mmap_events *events = data;
    bool is_idle = clock__now_ns() > events->busy_until_ns;

    if (is_idle)
        perf_buffer__consume(events->bells);
    if (is_idle && !events->bells_source)
        events->bells_source =
            g_unix_fd_add(perf_buffer__epoll_fd(events->bells), G_IO_IN, on_bell, events);
    perf_buffer__consume(events->rings);
    is_idle = clock__now_ns() > events->busy_until_ns && events->bells_source;
    events->timer = g_timeout_add(is_idle ? IDLE_POLL_MS : BUSY_POLL_MS, poll_rings, events);
    return G_SOURCE_REMOVE;
}

static struct perf_buffer *open_rings(struct mmap_events *events, size_t pages, u32 wakeup_bytes,
                                      perf_buffer_event_fn handle)
{
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof(attributes),
        .config = PERF_COUNT_SW_DUMMY,
        .mmap = true,
        .mmap2 = true,
        .comm = events->client.replaced != NULL,
        .comm_exec = true,
        .watermark = true,
        .wakeup_watermark = wakeup_bytes,
    };

    return perf_buffer__new_raw(events->map, pages, &attributes, handle, events, NULL);
}

struct mmap_events *mmap_events__start(const struct mmap_events_client *client)
{
    struct mmap_events *events = g_new0(struct mmap_events, 1);

    events->client = *client;
    /* No program uses it, but libbpf's reader wants one. */
    events->map = bpf_map_create(BPF_MAP_TYPE_PERF_EVENT_ARRAY, "mmap_events", sizeof(int),
                                 sizeof(int), libbpf_num_possible_cpus(), NULL);
    events->rings = open_rings(events, PAGES_PER_CPU, PAGES_PER_CPU * getpagesize() / 2, on_record);
    events->bells = events->rings ? open_rings(events, 1, 1, discard) : NULL;
    if (!events->bells) {
        int error = errno;

        mmap_events__stop(events);
        errno = error;
        return NULL;
    }
    events->rings_source =
        g_unix_fd_add(perf_buffer__epoll_fd(events->rings), G_IO_IN, on_half_full, events->rings);
    events->timer = g_timeout_add(BUSY_POLL_MS, poll_rings, events);
    return events;
}

void mmap_events__stop(struct mmap_events *events)
{
    g_clear_handle_id(&events->rings_source, g_source_remove);
    g_clear_handle_id(&events->bells_source, g_source_remove);
    g_clear_handle_id(&events->timer, g_source_remove);
    perf_buffer__free(events->rings);
    perf_buffer__free(events->bells);
    close(events->map);
    g_free(events);
}
