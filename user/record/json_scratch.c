#include "record/json_scratch.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

#define SCRATCH_BYTES (4 << 20) /* what does not fit goes on the heap */
#define ALIGNMENT 8

static _Thread_local struct {
    char *start;
    size_t used_bytes, live_blocks;
    bool is_open;
} scratch;

static void *take(size_t bytes)
{
    if (!scratch.is_open || bytes >= SCRATCH_BYTES - scratch.used_bytes)
        return malloc(bytes);

    char *block = scratch.start + scratch.used_bytes;

    scratch.used_bytes += (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    scratch.live_blocks++;
    return block;
}

static void give_back(void *block)
{
    if (!scratch.start || (uintptr_t)block - (uintptr_t)scratch.start >= SCRATCH_BYTES)
        free(block);
    else if (!--scratch.live_blocks)
        scratch.used_bytes = 0;
}

__attribute__((constructor)) static void take_over_allocation(void)
{
    json_set_alloc_funcs(take, give_back);
}

json_t *json_scratch__load(const char *text, size_t length, json_error_t *problem)
{
    static GPrivate freed_with_thread = G_PRIVATE_INIT(g_free);
    json_t *value;

    if (!scratch.start) {
        scratch.start = g_malloc(SCRATCH_BYTES);
        g_private_set(&freed_with_thread, scratch.start);
    }
    scratch.is_open = true;
    value = json_loadb(text, length, 0, problem);
    scratch.is_open = false;
    return value;
}
