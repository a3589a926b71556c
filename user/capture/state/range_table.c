#include "capture/state/range_table.h"

#include <string.h>

void range_table__want(GArray *wanted, const struct mapping *mapping, u64 role_or_tag)
{
    struct code_range range = {.start = mapping->start, .end = mapping->end, .role = role_or_tag};

    g_array_append_val(wanted, range);
}

static bool take(GArray *wanted, const struct code_range *range)
{
    for (guint i = 0; i < wanted->len; i++) {
        if (!memcmp(&g_array_index(wanted, struct code_range, i), range, sizeof(*range))) {
            g_array_remove_index(wanted, i);
            return true;
        }
    }
    return false;
}

/* A range that stays is never moved, and an entry is empty while its end is 0. */
void range_table__update(struct code_range *table, u32 *count, GArray *wanted)
{
    for (u32 i = 0; i < MAX_CODE_RANGES; i++) {
        if (i >= *count || !take(wanted, &table[i]))
            __atomic_store_n(&table[i].end, 0, __ATOMIC_SEQ_CST);
    }
    for (u32 i = 0; i < MAX_CODE_RANGES && wanted->len; i++) {
        const struct code_range *next = &g_array_index(wanted, struct code_range, 0);

        if (table[i].end)
            continue;
        table[i].start = next->start;
        table[i].role = next->role;
        __atomic_store_n(&table[i].end, next->end, __ATOMIC_RELEASE);
        __atomic_store_n(count, MAX(*count, i + 1), __ATOMIC_RELEASE);
        g_array_remove_index(wanted, 0);
    }
}
