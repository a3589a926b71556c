/* Which of a job's nodes left no record. */
#include "base/hostlist.h"
#include "record/record.h"

static GHashTable *seen_hosts(const struct record *record)
{
    GHashTable *hosts = g_hash_table_new(NULL, NULL);

    FOR_EACH (struct rank, rank, record->ranks)
        g_hash_table_add(hosts, (gpointer)rank->host);
    return hosts;
}

GPtrArray *record__missing_nodes(const struct record *record)
{
    g_autoptr(GPtrArray) all = hostlist__expand(record->node_list);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) missing = g_ptr_array_new_with_free_func(g_free);

    if (!all)
        return NULL;
    for (guint i = 0; i < record->seen_nodes->len; i++)
        g_hash_table_add(seen, record->seen_nodes->pdata[i]);
    for (guint i = 0; i < all->len; i++)
        if (!g_hash_table_remove(seen, all->pdata[i]))
            g_ptr_array_add(missing, g_steal_pointer(&all->pdata[i]));
    /* A node that is not on the list shows that the list is not this job's. */
    return record->seen_nodes->len && !g_hash_table_size(seen) ? g_steal_pointer(&missing) : NULL;
}

s64 record__count_missing_nodes(const struct record *record)
{
    g_autoptr(GPtrArray) missing = record__missing_nodes(record);
    g_autoptr(GHashTable) hosts = seen_hosts(record);

    if (missing)
        return missing->len;
    if (record->size && record->ranks->len >= record->size)
        return 0;
    return record->node_count >= MAX(g_hash_table_size(hosts), 1)
               ? (s64)record->node_count - g_hash_table_size(hosts)
               : -1;
}
