#include "record/record.h"

static GMutex lock;
static GHashTable *stacks;

static guint hash_stack(gconstpointer key)
{
    const struct stack *stack = key;
    guint hash = stack->depth;

    for (const struct frame *frame = stack->frames; frame < stack->frames + stack->depth; frame++) {
        hash = hash * 31 + g_direct_hash(frame->function);
        hash = hash * 31 + g_direct_hash(frame->file);
        hash = hash * 31 + g_direct_hash(frame->module);
        hash = hash * 31 + frame->line;
        hash = hash * 31 + g_int64_hash(&frame->offset);
    }
    return hash;
}

static bool frames_equal(const struct frame *a, const struct frame *b)
{
    return a->function == b->function && a->file == b->file && a->line == b->line &&
           a->module == b->module && a->offset == b->offset;
}

static gboolean stacks_equal(gconstpointer left, gconstpointer right)
{
    const struct stack *a = left, *b = right;

    if (a->depth != b->depth)
        return FALSE;
    for (u32 i = 0; i < a->depth; i++)
        if (!frames_equal(&a->frames[i], &b->frames[i]))
            return FALSE;
    return TRUE;
}

const struct stack *stack__intern(const struct frame *frames, u32 depth)
{
    if (depth == 0)
        return NULL;

    struct stack *candidate = g_malloc(sizeof(*candidate) + depth * sizeof(*frames));

    candidate->depth = depth;
    memcpy(candidate->frames, frames, depth * sizeof(*frames));

    g_mutex_lock(&lock);
    if (!stacks)
        stacks = g_hash_table_new(hash_stack, stacks_equal);

    const struct stack *known = g_hash_table_lookup(stacks, candidate);

    if (known)
        g_free(candidate);
    else
        g_hash_table_add(stacks, candidate);
    g_mutex_unlock(&lock);
    return known ? known : candidate;
}
