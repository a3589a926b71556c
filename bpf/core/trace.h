/* Decides what --trace wants, and sends it to the tracer. Regions and tags are traced here. */
#pragma once

#include "bpf/core/threads.h"

/* The loader sizes both. */
RING(trace_ring, 4096);
HASH(traced_regions, struct label_key, struct region_choice, 1);

INLINE struct region_choice *choice_of(const struct process *process, u64 region)
{
    struct label_key key = {.tracee_id = process->tracee_id, .id = region};

    return bpf_map_lookup_elem(&traced_regions, &key);
}

INLINE bool is_traced(const struct process *process, u64 region, u64 start_ns, u64 end_ns)
{
    u64 origin_ns = process->start_ns;
    struct region_choice *choice;

    if (settings.trace.from_ns && (!origin_ns || end_ns < origin_ns + settings.trace.from_ns))
        return false;
    if (settings.trace.to_ns && origin_ns && start_ns > origin_ns + settings.trace.to_ns)
        return false;
    if (!settings.trace.region_count)
        return true;
    choice = choice_of(process, region);
    return choice && choice->chosen;
}

/* The tracer polls the ring, since a wake-up would cost more than the call. */
INLINE void send_event(struct process *process, struct trace_event *event, u32 view)
{
    struct thread_view *thread = view_numbered(view);

    event->tracee_id = process->tracee_id;
    event->tid = thread ? thread->tid : 0;
    if (!bpf_ringbuf_output(&trace_ring, event, sizeof(*event), BPF_RB_NO_WAKEUP))
        return;
    if (!ADD(process->trace.dropped, 1))
        process->trace.first_drop_ns = event->start_ns;
    process->trace.last_drop_ns = event->end_ns;
}

struct region_hashes {
    const char *text;
    u64 name, path;
};

static long hash_letter(u32 index, struct region_hashes *hashes)
{
    u8 letter = hashes->text[bounded(index, MAX_LABEL_BYTES)];

    if (!letter)
        return STOP;
    hashes->name = hash_region_letter(hashes->name, letter);
    hashes->path = hash_region_letter(hashes->path, letter);
    return GO_ON;
}

struct region_name {
    char text[MAX_LABEL_BYTES];
};

/* Settles, at its first entry, whether a region is among those to trace. */
VERIFIED_ONCE int choose_region(struct process *process, const struct open_region *level,
                                const struct region_name *name)
{
    struct region_choice choice = {0}, *outer;
    struct region_hashes hashes = {0};
    struct label_key key = {0};

    if (!process || !level || !name || choice_of(process, level->id))
        return 0;
    outer = choice_of(process, level->outer);
    if (outer) {
        hashes.path = hash_region_letter(outer->path_hash, '/');
        choice.chosen = outer->chosen;
    }
    hashes.text = name->text;
    repeat(MAX_LABEL_BYTES, hash_letter, &hashes);
    for (u32 i = 0; i < MAX_TRACED_REGIONS && i < settings.trace.region_count; i++)
        choice.chosen |=
            settings.trace.regions[i] == hashes.name || settings.trace.regions[i] == hashes.path;
    choice.path_hash = hashes.path;
    key.tracee_id = process->tracee_id;
    key.id = level->id;
    if (bpf_map_update_elem(&traced_regions, &key, &choice, BPF_ANY))
        ADD(process->losses[LOSS_REGIONS], 1);
    return 0;
}

/* For the entry, end_ns is 0. */
VERIFIED_ONCE int trace_region(struct thread *thread, struct process *process,
                               const struct open_region *level, u64 end_ns, u32 unclosed)
{
    struct trace_event event = {.kind = end_ns ? TRACE_LEAVE : TRACE_ENTER};

    if (!thread || !process || !level)
        return 0;
    event.id = level->id;
    event.start_ns = level->start_ns;
    event.end_ns = end_ns ?: level->start_ns;
    event.flags = unclosed ? TRACE_UNFINISHED : 0;
    if (is_traced(process, level->id, event.start_ns, event.end_ns))
        send_event(process, &event, thread->view);
    return 0;
}

VERIFIED_ONCE int trace_tag(struct process *process, u64 id)
{
    struct thread *thread = current_thread();
    struct trace_event event = {.kind = TRACE_TAG, .id = id};

    if (!thread || !process || !id)
        return 0;
    event.start_ns = event.end_ns = bpf_ktime_get_ns();
    if (is_traced(process, thread->region ?: process->marks.main_region, event.start_ns,
                  event.end_ns))
        send_event(process, &event, thread->view);
    return 0;
}
