/*
 * The hash tables that stand in for BPF's maps in the agent. They lie in memory that the job can
 * overwrite, so every number that is read from one is bounded before it is used.
 */
#pragma once

#include <stddef.h>

#include "bpf/shared/types.h"

#define TABLE_INLINE static inline __attribute__((always_inline, unused))

/* Nodes are numbered from 1, and never move. */
struct table_head {
    u32 used;   /* no later node was ever taken */
    u32 free;   /* the first of a list */
    u32 victim; /* the last that was evicted */
    u32 padding;
    u32 buckets[];
};

struct table_node {
    u32 next, is_live;
    u64 words[]; /* the key, then the value */
};

struct table {
    struct table_head *head;
    u32 key_bytes, value_bytes; /* the first is a multiple of 8 */
    u32 buckets, capacity;      /* the first is a power of 2 */
};

#define TABLE_NODE_BYTES(key_bytes, value_bytes)                                                   \
    (sizeof(struct table_node) + (key_bytes) + ((size_t)(value_bytes) + 7) / 8 * 8)
#define TABLE_BYTES(key_bytes, value_bytes, buckets, capacity)                                     \
    (sizeof(struct table_head) + (buckets) * sizeof(u32) +                                         \
     (capacity)*TABLE_NODE_BYTES(key_bytes, value_bytes))

/* NULL if there is no such node. */
TABLE_INLINE struct table_node *table__node(struct table table, u32 number)
{
    if (number - 1 >= table.capacity)
        return NULL;
    return (struct table_node *)((char *)&table.head->buckets[table.buckets] +
                                 (number - 1) *
                                     TABLE_NODE_BYTES(table.key_bytes, table.value_bytes));
}

TABLE_INLINE void *table__value(struct table table, struct table_node *node)
{
    return node ? (char *)node->words + table.key_bytes : NULL;
}

TABLE_INLINE u64 table__key_word(const void *key, u32 index)
{
    u64 word;

    __builtin_memcpy(&word, (const char *)key + index * sizeof(word), sizeof(word));
    return word;
}

TABLE_INLINE u32 *table__bucket(struct table table, const void *key)
{
    u64 hash = 0;

    for (u32 i = 0; i < table.key_bytes / sizeof(u64); i++)
        hash = (hash ^ hash >> 32 ^ table__key_word(key, i)) * 0x9e3779b97f4a7c15ULL;
    return &table.head->buckets[(hash >> 44) & (table.buckets - 1)];
}

/* Looks from this node on. Returns the number of the one with the key, or 0. */
TABLE_INLINE u32 table__search(struct table table, u32 number, const void *key)
{
    /* Far beyond any true chain, which a corrupt one may be a loop of. */
    for (u32 left = 64 * (table.capacity / table.buckets + 4); left; left--) {
        const struct table_node *node = table__node(table, number);
        u64 difference = 0;

        if (!node)
            break;
        for (u32 i = 0; i < table.key_bytes / sizeof(u64); i++)
            difference |= node->words[i] ^ table__key_word(key, i);
        if (!difference)
            return number;
        number = __atomic_load_n(&node->next, __ATOMIC_ACQUIRE);
    }
    return 0;
}

TABLE_INLINE u32 table__find(struct table table, const void *key)
{
    return table__search(table, __atomic_load_n(table__bucket(table, key), __ATOMIC_ACQUIRE), key);
}
