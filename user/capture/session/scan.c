#include "capture/session/scan.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/loops.h"
#include "capture/lifecycle/recent_files.h"
#include "mpi/library.h"
#include "os/procfs.h"

#define SLICE_NS (2 * MILLISECOND_NS)
#define REST_FACTOR 20
#define MAX_REMEMBERED_FILES 65536

/* The executable mappings of one process. */
struct listing {
    int thread_fd;
    GArray *lines; /* NULL if it is not open */
};

struct scan {
    bool (*is_wanted)(pid_t pid, void *context);
    void (*found)(pid_t pid, void *context);
    void *context;
    guint timer;
    bool is_first, again;
    GArray *pids; /* NULL between scans */
    guint next_pid, next_line;
    struct listing listing;
    GHashTable *verdicts; /* by "device:inode" */
};

static int open_thread(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d", pid);
    int process_fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC), thread_fd;

    if (process_fd < 0)
        return -ESRCH;
    thread_fd = maps__open_live_thread(process_fd);
    close(process_fd);
    return thread_fd;
}

static void open_listing(struct listing *listing, pid_t pid)
{
    *listing = (struct listing){.thread_fd = open_thread(pid)};
    if (listing->thread_fd >= 0 && maps__read(listing->thread_fd, &listing->lines))
        close(listing->thread_fd);
}

static void close_listing(struct listing *listing)
{
    if (listing->lines)
        close(listing->thread_fd);
    g_clear_pointer(&listing->lines, g_array_unref);
}

static enum file_verdict judge_line(int thread_fd, const struct maps_line *line, bool is_of_job)
{
    struct module *module = NULL;
    int status = line->inode ? maps__open_module(thread_fd, -1, line, &module) : -ENOEXEC;
    bool is_mpi = !status && library__is_mpi(module);

    struct stat file;

    /* Else a process could get another file's verdict passed on everyone's MPI library. */
    if (!status && !fstat(module__fd(module), &file) && file.st_ino != line->inode && !is_mpi)
        status = -ESTALE;
    if (!status && !is_mpi && module__is_resting(module))
        status = -EAGAIN;
    if (module && (is_mpi || is_of_job))
        recent_files__keep(module);
    module__free(module);
    if (status && status != -ENOEXEC)
        return FILE_UNKNOWN;
    return is_mpi ? FILE_MPI : FILE_PLAIN;
}

/* The loader maps the whole of a file that begins with code as code, and then cuts that short. */
static enum file_verdict judge_remainder(int thread_fd, const struct maps_line *mapped,
                                         bool is_of_job)
{
    g_autoptr(GArray) lines = NULL;

    if (mapped->file_offset || maps__read(thread_fd, &lines))
        return FILE_UNKNOWN;
    FOR_EACH_ELEMENT (struct maps_line, line, lines) {
        if (line->start == mapped->start && line->end != mapped->end &&
            line->inode == mapped->inode)
            return judge_line(thread_fd, line, is_of_job);
    }
    return FILE_UNKNOWN;
}

enum file_verdict scan__judge_file(pid_t pid, const struct maps_line *line, bool is_of_job)
{
    int thread_fd = open_thread(pid);
    enum file_verdict verdict;

    if (thread_fd < 0)
        return FILE_UNKNOWN;
    verdict = judge_line(thread_fd, line, is_of_job);
    if (verdict == FILE_UNKNOWN)
        verdict = judge_remainder(thread_fd, line, is_of_job);
    close(thread_fd);
    return verdict;
}

static enum file_verdict judge_once(struct scan *scan, const struct maps_line *line)
{
    g_autofree char *key = g_strdup_printf("%llx:%llx", line->device, line->inode);
    enum file_verdict verdict = GPOINTER_TO_UINT(g_hash_table_lookup(scan->verdicts, key));

    if (verdict != FILE_UNKNOWN)
        return verdict;
    verdict = judge_line(scan->listing.thread_fd, line, false);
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

        pid_t pid = g_array_index(scan->pids, pid_t, scan->next_pid++);

        if (scan->is_wanted(pid, scan->context))
            open_listing(&scan->listing, pid);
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

struct scan *scan__new(bool (*is_wanted)(pid_t pid, void *context),
                       void (*found)(pid_t pid, void *context), void *context)
{
    struct scan *scan = g_new(struct scan, 1);

    *scan =
        (struct scan){.is_wanted = is_wanted, .found = found, .context = context, .is_first = true};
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
