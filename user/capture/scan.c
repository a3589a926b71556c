#include "capture/scan.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/clock.h"
#include "capture/procfs.h"
#include "elf/maps.h"
#include "mpi/library.h"

#define SLICE_NS (2 * MILLISECOND_NS)
#define REST_FACTOR 20
#define MAX_REMEMBERED_FILES 65536
#define KERNEL_MINOR_BITS 20

/* The executable mappings of one process. */
struct listing {
    int thread_fd;
    GArray *lines; /* NULL if it is not open */
};

struct scan {
    void (*found)(pid_t pid, void *context);
    void *context;
    guint timer;
    bool is_first, again;
    GArray *pids; /* NULL between scans */
    guint next_pid, next_line;
    struct listing listing;
    GHashTable *verdicts; /* by "device:inode" */
};

static void open_listing(struct listing *listing, pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d", pid);
    int process_fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);

    *listing = (struct listing){.thread_fd = -1};
    if (process_fd < 0)
        return;
    listing->thread_fd = maps__open_live_thread(process_fd);
    close(process_fd);
    if (listing->thread_fd >= 0 && maps__read(listing->thread_fd, &listing->lines))
        close(listing->thread_fd);
}

static void close_listing(struct listing *listing)
{
    if (listing->lines)
        close(listing->thread_fd);
    g_clear_pointer(&listing->lines, g_array_unref);
}

static enum file_verdict judge_line(const struct listing *listing, const struct maps_line *line)
{
    struct module *module = NULL;
    int status = line->inode ? maps__open_module(listing->thread_fd, -1, line, &module) : -ENOEXEC;
    bool is_mpi = !status && library__is_mpi(module);

    if (!status && !is_mpi && module__is_resting(module))
        status = -EAGAIN;
    module__free(module);
    if (status && status != -ENOEXEC)
        return FILE_UNKNOWN;
    return is_mpi ? FILE_MPI : FILE_PLAIN;
}

enum file_verdict scan__judge_file(pid_t pid, const struct file_key *file, bool *surely_the_file)
{
    u64 device = (u64)(file->device >> KERNEL_MINOR_BITS) << 32 |
                 (file->device & ((1U << KERNEL_MINOR_BITS) - 1));
    const struct maps_line *best = NULL;
    enum file_verdict verdict;
    struct listing listing;

    open_listing(&listing, pid);
    for (guint i = 0; listing.lines && i < listing.lines->len; i++) {
        const struct maps_line *line = &g_array_index(listing.lines, struct maps_line, i);

        if (line->inode == file->inode && (!best || line->device == device))
            best = line;
    }
    *surely_the_file = best && best->device == device;
    verdict = best ? judge_line(&listing, best) : FILE_UNKNOWN;
    close_listing(&listing);
    return verdict;
}

static enum file_verdict judge_once(struct scan *scan, const struct maps_line *line)
{
    g_autofree char *key = g_strdup_printf("%llx:%llx", line->device, line->inode);
    enum file_verdict verdict = GPOINTER_TO_UINT(g_hash_table_lookup(scan->verdicts, key));

    if (verdict != FILE_UNKNOWN)
        return verdict;
    verdict = judge_line(&scan->listing, line);
    if (g_hash_table_size(scan->verdicts) < MAX_REMEMBERED_FILES)
        g_hash_table_insert(scan->verdicts, g_steal_pointer(&key), GUINT_TO_POINTER(verdict));
    return verdict;
}

/* Lists one process or examines one file. Returns false at the end. */
static bool step(struct scan *scan)
{
    const GArray *lines = scan->listing.lines;

    if (!lines || scan->next_line == lines->len) {
        close_listing(&scan->listing);
        if (scan->next_pid == scan->pids->len)
            return false;
        open_listing(&scan->listing, g_array_index(scan->pids, pid_t, scan->next_pid++));
        scan->next_line = 0;
    } else if (judge_once(scan, &g_array_index(lines, struct maps_line, scan->next_line++)) ==
               FILE_MPI) {
        close_listing(&scan->listing);
        scan->found(g_array_index(scan->pids, pid_t, scan->next_pid - 1), scan->context);
    }
    return true;
}

static void end(struct scan *scan)
{
    close_listing(&scan->listing);
    g_clear_pointer(&scan->pids, g_array_unref);
    g_clear_pointer(&scan->verdicts, g_hash_table_unref);
    scan->is_first = false;
}

static gboolean run_slice(gpointer data)
{
    struct scan *scan = data;
    u64 began_ns = clock__now_ns(), spent_ns = 0;
    bool more = true;

    while (more && spent_ns < SLICE_NS) {
        more = step(scan);
        spent_ns = clock__now_ns() - began_ns;
    }
    scan->timer = 0;
    if (more) {
        scan->timer = g_timeout_add(scan->is_first ? 0 : spent_ns * REST_FACTOR / MILLISECOND_NS,
                                    run_slice, scan);
        return G_SOURCE_REMOVE;
    }
    end(scan);
    if (scan->again)
        scan__request(scan);
    return G_SOURCE_REMOVE;
}

struct scan *scan__new(void (*found)(pid_t pid, void *context), void *context)
{
    struct scan *scan = g_new(struct scan, 1);

    *scan = (struct scan){.found = found, .context = context, .is_first = true};
    return scan;
}

void scan__free(struct scan *scan)
{
    g_clear_handle_id(&scan->timer, g_source_remove);
    end(scan);
    g_free(scan);
}

void scan__request(struct scan *scan)
{
    scan->again = scan__is_running(scan);
    if (scan->again)
        return;
    scan->pids = procfs__processes();
    scan->next_pid = 0;
    scan->verdicts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    scan->timer = g_timeout_add(0, run_slice, scan);
}

bool scan__is_running(const struct scan *scan)
{
    return scan->pids != NULL;
}
