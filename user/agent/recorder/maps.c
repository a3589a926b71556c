#include "agent/recorder/maps.h"

#define NODES_PER_OPENING 256 /* every capacity is a multiple of it */

u32 touched_nodes[TABLE_COUNT];
bool maps_were_full;

TABLE_INLINE void take_out(struct table table, const void *key)
{
    u32 *link = table__bucket(table, key), number = table__search(table, *link, key);
    struct table_node *node = table__node(table, number);

    if (!node)
        return;
    while (*link != number)
        link = &table__node(table, *link)->next;
    *link = node->next;
    node->is_live = false;
    node->next = table.head->free;
    table.head->free = number;
}

TABLE_INLINE u32 take_node(enum table_id id, struct table table)
{
    struct table_head *head = table.head;
    u32 number = head->free;

    if (!number && head->used >= table.capacity && id == TABLE_graves) {
        head->victim = head->victim % table.capacity + 1;
        take_out(table, table__node(table, head->victim)->words);
        number = head->free;
    }
    if (table__node(table, number)) {
        head->free = table__node(table, number)->next;
        return number;
    }
    if (!table__is_of_job(id) && head->used % NODES_PER_OPENING == 0 &&
        head->used < table.capacity &&
        !state__open(table__node(table, head->used + 1),
                     NODES_PER_OPENING * TABLE_NODE_BYTES(table.key_bytes, table.value_bytes)))
        return 0;
    return head->used < table.capacity ? __atomic_add_fetch(&head->used, 1, __ATOMIC_RELAXED) : 0;
}

TABLE_INLINE u32 add(enum table_id id, const void *key, const void *value)
{
    struct table table = maps__table(id);
    u32 number = take_node(id, table), *bucket = table__bucket(table, key), rival = 0;
    struct table_node *node = table__node(table, number);

    maps_were_full |= !node;
    if (!node)
        return 0;
    __builtin_memcpy(node->words, key, table.key_bytes);
    if (value)
        __builtin_memcpy(table__value(table, node), value, table.value_bytes);
    else
        __builtin_memset(table__value(table, node), 0, table.value_bytes);
    node->next = __atomic_load_n(bucket, __ATOMIC_ACQUIRE);
    if (!table__is_of_job(id))
        __atomic_store_n(bucket, number, __ATOMIC_RELEASE);
    /* Another rank may add the same key meanwhile. This node then stays unused. */
    while (table__is_of_job(id) && !(rival = table__search(table, node->next, key)) &&
           !__atomic_compare_exchange_n(bucket, &node->next, number, false, __ATOMIC_ACQ_REL,
                                        __ATOMIC_ACQUIRE))
        continue;
    __atomic_store_n(&node->is_live, !rival, __ATOMIC_RELEASE);
    return rival ?: number;
}

/* Each request is added and deleted, so its table has code of its own. */
u32 maps__add(enum table_id id, const void *key, const void *value)
{
    return id == TABLE_handles ? add(TABLE_handles, key, value) : add(id, key, value);
}

void maps__delete(enum table_id id, const void *key)
{
    if (id == TABLE_handles)
        take_out(maps__table(TABLE_handles), key);
    else
        take_out(maps__table(id), key);
}

void maps__clear(enum table_id id)
{
    struct table table = maps__table(id);

    __builtin_memset(table.head, 0, sizeof(*table.head) + table.buckets * sizeof(u32));
}

bool maps__open(struct rank_tables *tables)
{
    for (enum table_id id = 0; !table__is_of_job(id); id++) {
        struct table table = table__by_id(tables, NULL, id);

        if (!state__open(table.head, sizeof(*table.head) + table.buckets * sizeof(u32)))
            return false;
    }
    return true;
}
