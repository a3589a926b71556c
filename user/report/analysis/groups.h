/* Collects things that share a key of interned names and source places. */
#pragma once

#include "record/record.h"

struct group_key {
    const char *names[3];
    /* Stacks on the same source lines are equal here, whatever their addresses. */
    const struct stack *stacks[2];
    u64 variant;
};

struct groups;

/* Each group is a zeroed struct of this size. The clear function may be NULL. */
struct groups *groups__new(size_t item_size, GDestroyNotify clear);
void groups__free(struct groups *groups);
/* Finds or makes the group of the key. */
void *groups__get(struct groups *groups, struct group_key key);
/* The groups in order of first use, which the caller may sort. */
GPtrArray *groups__items(const struct groups *groups);
void groups__empty(struct groups *groups);
