/* Stands in for bpf_loop, by visiting the entries of an array that holds nothing. */
#pragma once

#define MAX_REPEATS (1 << 17)

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, MAX_REPEATS);
    __type(key, u32);
    __type(value, u64);
} rounds SEC(".maps");

struct rounds {
    void *context;
    u32 count, done;
};

/* BPF cannot call through a pointer, so each step needs a callback of its own. */
#define DECLARE_CALLBACK(step)                                                                     \
    static long step##_callback(void *map, const u32 *index, void *value, struct rounds *loop);

#define DEFINE_CALLBACK(step)                                                                      \
    static __attribute__((unused, flatten)) long step##_callback(void *map, const u32 *index,      \
                                                                 void *value, struct rounds *loop) \
    {                                                                                              \
        (void)map, (void)value;                                                                    \
        if (*index >= loop->count)                                                                 \
            return STOP;                                                                           \
        loop->done = *index + 1;                                                                   \
        if (step(*index, loop->context) != GO_ON)                                                  \
            return STOP;                                                                           \
        return GO_ON;                                                                              \
    }

STEPS(DECLARE_CALLBACK)

INLINE long run_rounds(u32 count, void *callback, void *context)
{
    struct rounds loop = {context, count, 0};

    if (count > MAX_REPEATS) {
        note_unread();
        return 0;
    }
    bpf_for_each_map_elem(&rounds, callback, &loop, 0);
    return loop.done;
}

#define repeat(count, step, context) run_rounds(count, step##_callback, context)
