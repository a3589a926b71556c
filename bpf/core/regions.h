/* Each thread's stack of regions, and the tags. A call is accounted to its innermost region only.
 */
#pragma once

#include "bpf/core/threads.h"
#include "bpf/core/trace.h"

HASH(labels, struct label_key, struct label, 65536);

#define LABEL_WORDS (MAX_LABEL_BYTES / sizeof(u64))

struct name {
    union {
        char text[MAX_LABEL_BYTES];
        u64 words[LABEL_WORDS];
    };
};

/* Reads up to a NUL, or length bytes. An unreadable name is empty. */
VERIFIED_ONCE int read_name(struct name *name, u64 address, u64 length)
{
    u64 size = length < MAX_LABEL_BYTES ? length + 1 : MAX_LABEL_BYTES;

    if (!name)
        return 0;
    __builtin_memset(name, 0, sizeof(*name));
#if defined(__bpf__) && !BASIC
    /* The helper that stops at a NUL cannot wait for a page, so these bring the pages in. */
    target_read(&(u8){0}, 1, address);
    target_read(&(u8){0}, 1, address + size - 1);
#endif
    /* It also reads the byte that it replaces with a NUL, which may lie beyond a Fortran name. */
    if (bpf_probe_read_user_str(name->text, bounded(size, MAX_LABEL_BYTES + 1), (void *)address) <
        0)
        target_read(name->text, bounded(size - 1, MAX_LABEL_BYTES), address);
    return 0;
}

/* Counts an entry of the region or tag, and fills in the key's id; 0 if there is no room. */
VERIFIED_ONCE int count_label(struct process *process, struct label_key *key,
                              const struct name *name, u64 parent)
{
    u64 now_ns = bpf_ktime_get_ns(), id = parent;
    struct label *label;

    if (!process || !key || !name)
        return 0;
#ifdef __bpf__
#pragma unroll
#endif
    for (u32 i = 0; i < LABEL_WORDS; i++)
        id = hash_step(id, name->words[i]);
    key->id = id | 1;
    label = bpf_map_lookup_elem(&labels, ON_STACK(key));
    if (!label && process->marks.label_count < MAX_LABELS) {
        label = find_or_add(&labels, ON_STACK(key));
        if (label) {
            ADD(process->marks.label_count, 1);
            label->parent = parent;
            label->first_ns = now_ns;
            __builtin_memcpy(label->name, name->words, MAX_LABEL_BYTES);
        }
    }
    if (!label) {
        ADD(process->losses[LOSS_REGIONS], 1);
        return key->id = 0;
    }
    label->last_ns = now_ns;
    if (!key->is_tag)
        ADD(label->clock, 1 - region_clock(now_ns));
    ADD(label->entries, 1);
    return 0;
}

INLINE void set_region(struct thread *thread, struct process *process, u64 id)
{
    thread->region = id;
    if (is_first_thread())
        process->marks.main_region = id;
}

/* A level that could not be recorded is kept all the same, so that its end ends no other. */
VERIFIED_ONCE int begin_region(struct thread *thread, struct process *process,
                               const struct name *name)
{
    struct label_key key = {0};
    struct open_region *level;

    if (!thread || !process || !name || process->marks.cut_ns)
        return 0;
    if (thread->region_depth++ >= MAX_REGION_DEPTH) {
        ADD(process->losses[LOSS_REGIONS], 1);
        return 0;
    }
    key.tracee_id = process->tracee_id;
    if (name->text[0])
        count_label(process, &key, name, thread->region);
    level = &thread->regions[bounded(thread->region_depth - 1, MAX_REGION_DEPTH)];
    *level = (struct open_region){key.id, thread->region, bpf_ktime_get_ns(), cpu_times()};
    if (key.id)
        set_region(thread, process, key.id);
    if (settings.trace.region_count && key.id)
        choose_region(process, level, (const struct region_name *)name);
    if (settings.trace.on && key.id)
        trace_region(thread, process, level, 0, false);
    return 0;
}

VERIFIED_ONCE int end_region(struct thread *thread, struct process *process, u32 unclosed)
{
    u64 end_ns = bpf_ktime_get_ns();
    struct label_key key = {0};
    struct open_region *level;
    struct label *label;

    if (!thread || !process || process->marks.cut_ns)
        return 0;
    if (!thread->region_depth) {
        ADD(process->marks.unmatched_ends, 1);
        return 0;
    }
    if (--thread->region_depth >= MAX_REGION_DEPTH)
        return 0;
    level = &thread->regions[bounded(thread->region_depth, MAX_REGION_DEPTH)];
    key.tracee_id = process->tracee_id;
    key.id = level->id;
    label = bpf_map_lookup_elem(&labels, &key);
    if (!label)
        return 0;
    ADD(label->user_ns, cpu_times().user_ns - level->before.user_ns);
    ADD(label->system_ns, cpu_times().system_ns - level->before.system_ns);
    if (unclosed) {
        /* It ends with the rank's measured time. */
        label->unclosed = true;
        if (process->end_ns > level->start_ns)
            end_ns = process->end_ns;
    } else {
        set_region(thread, process, level->outer);
    }
    ADD(label->clock, region_clock(end_ns) - 1);
    if (settings.trace.on)
        trace_region(thread, process, level, end_ns, unclosed);
    return 0;
}

INLINE void count_tag(struct process *process, const struct name *name)
{
    struct label_key key = {.tracee_id = process->tracee_id, .is_tag = true};

    if (name->text[0] && !process->marks.cut_ns)
        count_label(process, &key, name, 0);
    if (settings.trace.on)
        trace_tag(process, key.id);
}

INLINE void set_paused(struct process *process, bool paused)
{
    process->marks.paused = paused && !process->marks.cut_ns;
    process->marks.was_paused |= process->marks.paused;
}

/* The region that the thread's calls and counts belong to. */
INLINE u64 region_of(const struct thread *thread, const struct process *process)
{
    return process->marks.cut_ns ? 0 : thread->region ?: process->marks.main_region;
}

INLINE u64 region_of_call(const struct thread *thread, const struct process *process,
                          const struct frame *frame)
{
    if (frame->rule.action == ACTION_PCONTROL)
        return 0;
    if (process->marks.paused && frame->rule.class != CLASS_INIT)
        return REGION_PAUSED;
    return region_of(thread, process);
}

struct closing {
    struct thread *thread;
    struct process *process;
};

static long close_one_region(u32 round, struct closing *closing)
{
    (void)round;
    end_region(closing->thread, closing->process, true);
    return GO_ON;
}

/* For a thread that is exiting. */
INLINE void close_regions(struct thread *thread, struct process *process)
{
    struct closing closing = {thread, process};

    if (thread->region_depth > MAX_REGION_DEPTH)
        thread->region_depth = MAX_REGION_DEPTH;
    if (!process->frozen)
        repeat(thread->region_depth, close_one_region, &closing);
}
