#include "capture/links/classic_links.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "capture/links/closer.h"

/* Removal stalls attaching, so a file keeps its events for a job that may follow at once. */
#define IDLE_FILE_S 10

struct probed_file {
    dev_t device;
    ino_t inode;
    u32 batch;
    unsigned links;
    guint idle_timer;
    GHashTable *ids;   /* struct uprobe_event, as GBytes -> its id */
    GHashTable *traps; /* a set of struct trap */
};

/* An event that is on for a process. A link that replaces another shares most of these with it. */
struct trap {
    gint64 id_and_pid;
    int descriptor;
    unsigned links;
};

struct classic_link {
    struct probed_file *file;
    GPtrArray *traps;
};

static GSList *files;
static GHashTable *links;

static gboolean release_file(gpointer data)
{
    struct probed_file *file = data;

    uprobe_events__release(file->batch);
    files = g_slist_remove(files, file);
    g_hash_table_unref(file->ids);
    g_hash_table_unref(file->traps);
    g_free(file);
    return G_SOURCE_REMOVE;
}

static struct probed_file *file_for(const struct stat *status)
{
    static u32 batches;
    struct probed_file *file;

    for (GSList *item = files; item; item = item->next) {
        file = item->data;
        if (file->device == status->st_dev && file->inode == status->st_ino)
            return file;
    }
    file = g_new(struct probed_file, 1);
    *file = (struct probed_file){
        .device = status->st_dev,
        .inode = status->st_ino,
        .batch = batches++,
        .ids =
            g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL),
        .traps = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
    };
    files = g_slist_prepend(files, file);
    return file;
}

static int id_for(struct probed_file *file, int file_fd, const struct uprobe_event *event)
{
    g_autoptr(GBytes) key = g_bytes_new(event, sizeof(*event));
    int id = GPOINTER_TO_INT(g_hash_table_lookup(file->ids, key))
                 ?: uprobe_events__define(event, file_fd, file->batch);

    if (id > 0)
        g_hash_table_insert(file->ids, g_steal_pointer(&key), GINT_TO_POINTER(id));
    return id;
}

static int add_trap(struct classic_link *link, int id, pid_t pid)
{
    struct trap wanted = {.id_and_pid = (gint64)id << 32 | pid};
    struct trap *trap = g_hash_table_lookup(link->file->traps, &wanted);

    if (!trap) {
        wanted.descriptor = uprobe_events__switch_on(id, pid);
        if (wanted.descriptor < 0)
            return wanted.descriptor;
        trap = g_memdup2(&wanted, sizeof(wanted));
        g_hash_table_add(link->file->traps, trap);
    }
    trap->links++;
    g_ptr_array_add(link->traps, trap);
    return 0;
}

static void close_link(struct classic_link *link)
{
    struct probed_file *file = link->file;

    uprobe_events__pause_reapers();
    for (guint i = 0; i < link->traps->len; i++) {
        struct trap *trap = link->traps->pdata[i];

        if (--trap->links)
            continue;
        closer__close(trap->descriptor);
        g_hash_table_remove(file->traps, trap);
    }
    if (!--file->links)
        file->idle_timer = g_timeout_add_seconds(IDLE_FILE_S, release_file, file);
    g_ptr_array_unref(link->traps);
    g_free(link);
}

int classic_links__attach(int file_fd, const struct uprobe_event *events, size_t count, pid_t pid,
                          volatile u64 *progress_ns)
{
    static u32 links_made;
    struct classic_link *link;
    struct stat file_status;
    int status = 0, number;

    if (fstat(file_fd, &file_status))
        return -errno;
    link = g_new(struct classic_link, 1);
    *link = (struct classic_link){file_for(&file_status), g_ptr_array_new()};
    link->file->links++;
    g_clear_handle_id(&link->file->idle_timer, g_source_remove);
    uprobe_events__pause_reapers();
    uprobe_events__await_removal();
    for (size_t i = 0; i < count && !status; i++) {
        int id = id_for(link->file, file_fd, &events[i]);

        status = id < 0 ? id : add_trap(link, id, pid);
        *progress_ns = clock__now_ns();
    }
    if (status) {
        close_link(link);
        return status;
    }
    number = FIRST_CLASSIC_LINK + (int)(links_made++ % FIRST_CLASSIC_LINK);
    links = links ?: g_hash_table_new(NULL, NULL);
    g_hash_table_insert(links, GINT_TO_POINTER(number), link);
    return number;
}

void classic_links__close_later(int link)
{
    gpointer found;

    if (g_hash_table_steal_extended(links, GINT_TO_POINTER(link), NULL, &found))
        close_link(found);
}

void classic_links__stop(void)
{
    while (files) {
        struct probed_file *file = files->data;

        g_clear_handle_id(&file->idle_timer, g_source_remove);
        release_file(file);
    }
    uprobe_events__stop();
}
