#include "capture/kernel/mmap_events.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <glib-unix.h>
#include <linux/perf_event.h>

#include "base/clock.h"

#define PAGES_PER_CPU 16

/*
 * The rings are polled, since waking the tracer would cost each process that maps a file an
 * interrupt. A job starts amid other programs, so there is less hurry while none does.
 */
#define BUSY_POLL_MS 3
#define IDLE_POLL_MS 25
#define BUSY_FOR_NS (500 * MILLISECOND_NS)

struct mmap_events {
    struct mmap_events_client client;
    int map;
    struct perf_buffer *rings;
    guint source, timer;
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

static gboolean on_half_full(int fd G_GNUC_UNUSED, GIOCondition condition G_GNUC_UNUSED,
                             gpointer rings)
{
    perf_buffer__poll(rings, 0);
    return G_SOURCE_CONTINUE;
}

static gboolean poll_rings(gpointer data)
{
    struct mmap_events *events = data;

    perf_buffer__consume(events->rings);
    events->timer = g_timeout_add(
        clock__now_ns() < events->busy_until_ns ? BUSY_POLL_MS : IDLE_POLL_MS, poll_rings, events);
    return G_SOURCE_REMOVE;
}

struct mmap_events *mmap_events__start(const struct mmap_events_client *client)
{
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof(attributes),
        .config = PERF_COUNT_SW_DUMMY,
        .mmap = true,
        .mmap2 = true,
        .comm = client->replaced != NULL,
        .comm_exec = true,
        .watermark = true,
        .wakeup_watermark = PAGES_PER_CPU * getpagesize() / 2,
    };
    struct mmap_events *events = g_new0(struct mmap_events, 1);

    events->client = *client;
    /* No program uses it, but libbpf's reader wants one. */
    events->map = bpf_map_create(BPF_MAP_TYPE_PERF_EVENT_ARRAY, "mmap_events", sizeof(int),
                                 sizeof(int), libbpf_num_possible_cpus(), NULL);
    events->rings =
        perf_buffer__new_raw(events->map, PAGES_PER_CPU, &attributes, on_record, events, NULL);
    if (!events->rings) {
        int error = errno;

        mmap_events__stop(events);
        errno = error;
        return NULL;
    }
    events->source =
        g_unix_fd_add(perf_buffer__epoll_fd(events->rings), G_IO_IN, on_half_full, events->rings);
    events->timer = g_timeout_add(BUSY_POLL_MS, poll_rings, events);
    return events;
}

void mmap_events__stop(struct mmap_events *events)
{
    g_clear_handle_id(&events->source, g_source_remove);
    g_clear_handle_id(&events->timer, g_source_remove);
    perf_buffer__free(events->rings);
    close(events->map);
    g_free(events);
}
