#include "capture/mmap_events.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <glib-unix.h>
#include <linux/perf_event.h>

#define PAGES_PER_CPU 16

struct mmap_events {
    struct mmap_events_client client;
    int map;
    struct perf_buffer *rings;
    guint watch;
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
    const struct mmap_events_client *client = data;
    struct mmap2_record *record = (struct mmap2_record *)header;

    if (header->type == PERF_RECORD_LOST)
        client->lost(client->context);
    /* A process outside the tracer's PID namespace has no number. */
    if (header->type == PERF_RECORD_MMAP2 && record->pid && record->inode) {
        struct maps_line line = {record->start,       record->start + record->bytes,
                                 record->file_offset, (u64)record->major << 32 | record->minor,
                                 record->inode,       record->name};

        client->mapped((pid_t)record->pid, &line, record->generation, client->context);
    }
    return LIBBPF_PERF_EVENT_CONT;
}

static gboolean on_readable(int fd G_GNUC_UNUSED, GIOCondition condition G_GNUC_UNUSED,
                            gpointer rings)
{
    perf_buffer__poll(rings, 0);
    perf_buffer__consume(rings);
    return G_SOURCE_CONTINUE;
}

struct mmap_events *mmap_events__start(const struct mmap_events_client *client)
{
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof(attributes),
        .config = PERF_COUNT_SW_DUMMY,
        .mmap = true,
        .mmap2 = true,
        .watermark = true,
        .wakeup_watermark = 1,
    };
    struct mmap_events *events = g_new0(struct mmap_events, 1);

    events->client = *client;
    /* No program uses it, but libbpf's reader wants one. */
    events->map = bpf_map_create(BPF_MAP_TYPE_PERF_EVENT_ARRAY, "mmap_events", sizeof(int),
                                 sizeof(int), libbpf_num_possible_cpus(), NULL);
    events->rings = perf_buffer__new_raw(events->map, PAGES_PER_CPU, &attributes, on_record,
                                         &events->client, NULL);
    if (!events->rings) {
        int error = errno;

        mmap_events__stop(events);
        errno = error;
        return NULL;
    }
    events->watch =
        g_unix_fd_add(perf_buffer__epoll_fd(events->rings), G_IO_IN, on_readable, events->rings);
    return events;
}

void mmap_events__stop(struct mmap_events *events)
{
    g_clear_handle_id(&events->watch, g_source_remove);
    perf_buffer__free(events->rings);
    close(events->map);
    g_free(events);
}
