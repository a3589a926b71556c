/* BPF's helpers for hash maps, on the agent's tables. The recorder's lock must be held. */
#pragma once

#include "agent/recorder/state.h"

enum {
    BPF_ANY,
    BPF_NOEXIST
};

/* The node of each table that was last found or added, for a repeat to add to. */
extern u32 touched_nodes[TABLE_COUNT] HIDDEN;
extern bool maps_were_full HIDDEN; /* since those were cleared */

/* Each returns a node's number. value is NULL for zeros. 0 if the table is full. */
u32 maps__add(enum table_id id, const void *key, const void *value);
void maps__delete(enum table_id id, const void *key);
/* Of a new segment, which needs no lock. */
bool maps__open(struct rank_tables *tables);
void maps__clear(enum table_id id);

TABLE_INLINE struct table maps__table(enum table_id id)
{
    return table__by_id(&recorder.segment->tables, recorder.job_tables, id);
}

TABLE_INLINE void *maps__value(enum table_id id, u32 number)
{
    return table__value(maps__table(id), table__node(maps__table(id), number));
}

TABLE_INLINE void *bpf_map_lookup_elem(const enum table_id *id, const void *key)
{
    return maps__value(*id, table__find(maps__table(*id), key));
}

TABLE_INLINE void *find_or_add(const enum table_id *id, const void *key)
{
    touched_nodes[*id] = table__find(maps__table(*id), key) ?: maps__add(*id, key, NULL);
    return maps__value(*id, touched_nodes[*id]);
}

TABLE_INLINE long bpf_map_update_elem(const enum table_id *id, const void *key, const void *value,
                                      int mode)
{
    void *old = bpf_map_lookup_elem(id, key);

    if (old && mode == BPF_ANY)
        __builtin_memcpy(old, value, maps__table(*id).value_bytes);
    return (old ? mode == BPF_ANY : maps__add(*id, key, value) != 0) ? 0 : -1;
}

TABLE_INLINE void bpf_map_delete_elem(const enum table_id *id, const void *key)
{
    maps__delete(*id, key);
}
