#include "elf/displaced.h"

#include "base/loops.h"

/* Each holds a file open. Beyond this many, new code has no known place. */
#define MAX_DISPLACED 512

G_STATIC_ASSERT(MAX_DISPLACED < CODE_TAG_UNKNOWN);

static const struct mapping *find_same(const GArray *displaced, const struct mapping *mapping)
{
    FOR_EACH_ELEMENT (struct mapping, old, displaced) {
        if (old->module == mapping->module && old->start == mapping->start &&
            old->end == mapping->end && old->bias == mapping->bias)
            return old;
    }
    return NULL;
}

void displaced__add(GArray *displaced, const struct mapping *mapping)
{
    if (displaced->len < MAX_DISPLACED && !find_same(displaced, mapping)) {
        module__ref(mapping->module);
        g_array_append_vals(displaced, mapping, 1);
    }
}

u32 displaced__choose_tag(const GArray *displaced, const struct mapping *mapping)
{
    const struct mapping *same = find_same(displaced, mapping);
    u32 tag = 0;

    if (same)
        return same->tag;
    if (displaced->len == MAX_DISPLACED)
        return CODE_TAG_UNKNOWN;
    FOR_EACH_ELEMENT (struct mapping, old, displaced) {
        if (old->start < mapping->end && mapping->start < old->end)
            tag = MAX(tag, old->tag + 1);
    }
    return tag;
}

const struct mapping *displaced__find(const GArray *displaced, u64 address, u32 tag)
{
    FOR_EACH_ELEMENT (struct mapping, old, displaced) {
        if (old->tag == tag && address >= old->start && address < old->end)
            return old;
    }
    return NULL;
}
