#include "capture/state/module_set.h"

GPtrArray *module_set__add_mapped(struct module_set *set, const struct space *space)
{
    size_t count;
    const struct mapping *mappings = space__mappings(space, &count);
    GPtrArray *added = g_ptr_array_new();

    if (!set->modules)
        set->modules = g_hash_table_new_full(NULL, NULL, (GDestroyNotify)module__free, NULL);
    for (size_t i = 0; i < count; i++) {
        if (!mappings[i].gone && g_hash_table_add(set->modules, module__ref(mappings[i].module)))
            g_ptr_array_add(added, mappings[i].module);
    }
    return added;
}

void module_set__clear(struct module_set *set)
{
    g_clear_pointer(&set->modules, g_hash_table_unref);
}
