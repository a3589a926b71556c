#include "capture/lifecycle/recent_files.h"

#include <sys/resource.h>

#define KEPT_SECONDS 5
#define MAX_FILES 2048
#define DESCRIPTOR_SHARE 8

static GHashTable *modules;
static guint timer;

static gboolean expire(gpointer unused G_GNUC_UNUSED)
{
    timer = 0;
    recent_files__release();
    return G_SOURCE_REMOVE;
}

void recent_files__keep(struct module *module)
{
    struct rlimit descriptors = {0};

    if (!modules) {
        modules = g_hash_table_new_full(NULL, NULL, (GDestroyNotify)module__free, NULL);
        timer = g_timeout_add_seconds(KEPT_SECONDS, expire, NULL);
    }
    getrlimit(RLIMIT_NOFILE, &descriptors);
    if (g_hash_table_size(modules) < MIN(descriptors.rlim_cur / DESCRIPTOR_SHARE, MAX_FILES))
        g_hash_table_add(modules, module__ref(module));
}

void recent_files__keep_all(const struct space *space)
{
    size_t count;
    const struct mapping *mappings = space__mappings(space, &count);

    for (size_t i = 0; i < count; i++)
        recent_files__keep(mappings[i].module);
}

void recent_files__release(void)
{
    g_clear_handle_id(&timer, g_source_remove);
    g_clear_pointer(&modules, g_hash_table_unref);
}
