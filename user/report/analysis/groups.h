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

/* Each group is a zeroed struct of this size. */
struct groups *groups__new(size_t item_size);
void groups__free(struct groups *groups);
/* Finds or makes the group of the key. */
void *groups__get(struct groups *groups, struct group_key key);
/* An array for a member of a group, freed along with the groups. */
GArray *groups__new_array(struct groups *groups, size_t element_size);
/* The groups in order of first use, which the caller may sort. */
GPtrArray *groups__items(const struct groups *groups);
void groups__empty(struct groups *groups);

typedef struct groups groups_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(groups_t, groups__free)

/* For a comparison that puts the largest first. */
#define DESCENDING(a, b) (((a) < (b)) - ((a) > (b)))
