#include "buffers/faults.h"

#include <string.h>

#define MAX_FAULTS 1024

static const char *const names[FAULT_KIND_COUNT] = {
    [FAULT_OVERLAP] = "buffer_overlap",
    [FAULT_SEND_CHANGED] = "send_buffer_changed",
    [FAULT_SEND_WRITTEN] = "send_buffer_written",
    [FAULT_RECEIVE_READ] = "receive_buffer_read",
    [FAULT_RECEIVE_WRITTEN] = "receive_buffer_written",
    [FAULT_RECEIVE_ACCESSED] = "receive_buffer_accessed",
    [FAULT_FREED] = "buffer_freed",
    [FAULT_UNMAPPED] = "buffer_unmapped",
    [FAULT_FRAME_RETURNED] = "buffer_out_of_scope",
    [FAULT_WATCH_READ] = "watched_memory_read",
    [FAULT_WATCH_WRITTEN] = "watched_memory_written",
};

const char *fault__name(const struct fault *fault)
{
    return names[fault->kind];
}

static size_t used_bytes(const struct fault *fault)
{
    return offsetof(struct fault, return_addresses) + fault->depth * sizeof(u64);
}

guint fault__hash(gconstpointer data)
{
    const struct fault *fault = data;
    u64 hash = (fault->kind * 31 + fault->origin.place) * 31 + fault->call.place;

    for (u32 i = 0; i < fault->depth; i++)
        hash = hash * 31 + fault->return_addresses[i];
    return g_int64_hash(&hash);
}

static gboolean same_fault(gconstpointer left_data, gconstpointer right_data)
{
    const struct fault *left = left_data, *right = right_data;

    return !memcmp(&left->kind, &right->kind, used_bytes(left) - offsetof(struct fault, kind));
}

GHashTable *faults__new(void)
{
    return g_hash_table_new_full(fault__hash, same_fault, g_free, NULL);
}

bool faults__count(GHashTable *faults, const struct fault *fault)
{
    struct fault *known = g_hash_table_lookup(faults, fault);

    if (!known) {
        if (g_hash_table_size(faults) >= MAX_FAULTS)
            return false;
        known = g_memdup2(fault, sizeof(*fault));
        known->count = 0;
        g_hash_table_add(faults, known);
    }
    known->count++;
    return true;
}
