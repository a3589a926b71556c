#include "report/analysis/groups.h"

struct groups {
    size_t item_size;
    GHashTable *by_key;
    GHashTable *places; /* stack to place; outlasts groups__empty */
    GPtrArray *items, *arrays;
};

static guint hash_key(gconstpointer pointer)
{
    const struct group_key *key = pointer;
    guint hash = g_int64_hash(&key->variant);

    for (size_t i = 0; i < G_N_ELEMENTS(key->names); i++)
        hash = hash * 31 + g_direct_hash(key->names[i]);
    for (size_t i = 0; i < G_N_ELEMENTS(key->stacks); i++)
        hash = hash * 31 + g_direct_hash(key->stacks[i]);
    return hash;
}

static gboolean keys_equal(gconstpointer a, gconstpointer b)
{
    return memcmp(a, b, sizeof(struct group_key)) == 0;
}

struct groups *groups__new(size_t item_size)
{
    struct groups *groups = g_new(struct groups, 1);

    *groups = (struct groups){
        .item_size = item_size,
        .arrays = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref),
        .by_key = g_hash_table_new_full(hash_key, keys_equal, g_free, NULL),
        .places = g_hash_table_new(NULL, NULL),
        .items = g_ptr_array_new_with_free_func(g_free),
    };
    return groups;
}

void groups__empty(struct groups *groups)
{
    g_ptr_array_set_size(groups->arrays, 0);
    g_ptr_array_set_size(groups->items, 0);
    g_hash_table_remove_all(groups->by_key);
}

void groups__free(struct groups *groups)
{
    g_ptr_array_unref(groups->arrays);
    g_ptr_array_unref(groups->items);
    g_hash_table_unref(groups->by_key);
    g_hash_table_unref(groups->places);
    g_free(groups);
}

/* Unrolled loops and templates give one source line many addresses and function names. */
static const struct stack *strip_to_lines(const struct stack *stack)
{
    g_autofree struct frame *frames = g_memdup2(stack->frames, stack->depth * sizeof(*frames));

    for (u32 i = 0; i < stack->depth; i++)
        if (frames[i].file && frames[i].line)
            frames[i] = (struct frame){.file = frames[i].file, .line = frames[i].line};
    return stack__intern(frames, stack->depth);
}

static const struct stack *place_of(struct groups *groups, const struct stack *stack)
{
    if (!stack)
        return NULL;

    const struct stack *place = g_hash_table_lookup(groups->places, stack);

    if (!place) {
        place = strip_to_lines(stack);
        g_hash_table_insert(groups->places, (gpointer)stack, (gpointer)place);
    }
    return place;
}

void *groups__get(struct groups *groups, struct group_key key)
{
    for (size_t i = 0; i < G_N_ELEMENTS(key.stacks); i++)
        key.stacks[i] = place_of(groups, key.stacks[i]);

    void *item = g_hash_table_lookup(groups->by_key, &key);

    if (!item) {
        item = g_malloc0(groups->item_size);
        g_hash_table_insert(groups->by_key, g_memdup2(&key, sizeof(key)), item);
        g_ptr_array_add(groups->items, item);
    }
    return item;
}

GPtrArray *groups__items(const struct groups *groups)
{
    return groups->items;
}

GArray *groups__new_array(struct groups *groups, size_t element_size)
{
    GArray *array = g_array_new(FALSE, FALSE, element_size);

    g_ptr_array_add(groups->arrays, array);
    return array;
}
