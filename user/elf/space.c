/*
 * The process is reached only through descriptors opened while it was known to be the right one,
 * so a later process with the same PID is never read.
 */
#include "elf/space.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "base/loops.h"
#include "elf/displaced.h"
#include "elf/files.h"
#include "elf/maps.h"
#include "elf/source_lines.h"

/* Each holds a file open, and a process can load and unload libraries without end. */
#define MAX_GONE_MAPPINGS 512
#define STACK_COPY_BYTES (24 << 10)

struct space {
    int process_fd; /* /proc/PID, or a negative errno */
    pid_t pid;
    int memory_fd;
    bool has_lent_memory;
    uid_t memory_owner;
    struct viewer viewer;
    GArray *mappings, *displaced;
    u32 displacements;
    GArray *lines; /* the struct maps_line that the last refresh dealt with */
    char *unreadable_file;
    int unreadable_cause;
};

/* What one refresh works with. */
struct refresh {
    int thread_fd;
    bool found_new;
    GArray *mappings;
};

static void clear_mapping(void *mapping)
{
    module__free(((struct mapping *)mapping)->module);
}

static GArray *new_mappings(void)
{
    GArray *mappings = g_array_new(FALSE, FALSE, sizeof(struct mapping));

    g_array_set_clear_func(mappings, clear_mapping);
    return mappings;
}

struct space *space__new(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d", pid);
    struct space *space = g_new0(struct space, 1);

    space->process_fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (space->process_fd < 0)
        space->process_fd = errno == ENOENT ? -ESRCH : -errno;
    space->pid = pid;
    space->memory_fd = -1;
    space->viewer = NO_VIEWER;
    space->mappings = new_mappings();
    space->displaced = new_mappings();
    space->lines = g_array_new(FALSE, FALSE, sizeof(struct maps_line));
    return space;
}

void space__free(struct space *space)
{
    if (!space)
        return;
    if (space->process_fd >= 0)
        close(space->process_fd);
    if (space->memory_fd >= 0)
        close(space->memory_fd);
    viewer__clear(&space->viewer);
    g_array_unref(space->mappings);
    g_array_unref(space->displaced);
    g_array_unref(space->lines);
    g_free(space->unreadable_file);
    g_free(space);
}

static int compare_address_to_mapping(const void *key, const void *element)
{
    const struct mapping *mapping = element;
    u64 address = *(const u64 *)key;

    return address < mapping->start ? -1 : address >= mapping->end;
}

const struct mapping *space__mapping_at(const struct space *space, u64 address)
{
    if (space->mappings->len == 0)
        return NULL;
    return bsearch(&address, space->mappings->data, space->mappings->len, sizeof(struct mapping),
                   compare_address_to_mapping);
}

u64 space__place(const struct space *space, u64 address)
{
    const struct mapping *mapping = space__mapping_at(space, address);

    return with_code_tag(address, mapping ? mapping->tag : 0);
}

const struct mapping *space__mapping_of(const struct space *space, u64 place)
{
    u64 address = without_code_tag(place), tag = place >> CODE_TAG_SHIFT;
    const struct mapping *mapping = space__mapping_at(space, address);

    if (tag >= CODE_TAG_UNKNOWN)
        return NULL;
    if (mapping && mapping->tag == tag)
        return mapping;
    return displaced__find(space->displaced, address, tag);
}

bool space__was_displaced(const struct space *space, u64 address)
{
    FOR_EACH_ELEMENT (struct mapping, old, space->displaced) {
        if (address >= old->start && address < old->end)
            return true;
    }
    return space__place(space, address) != address;
}

u32 space__displacements(const struct space *space)
{
    return space->displacements;
}

const struct mapping *space__mappings(const struct space *space, size_t *count)
{
    *count = space->mappings->len;
    return (const struct mapping *)space->mappings->data;
}

static struct {
    pid_t pid;
    int fd;
} lent_memory = {0, -1};

void space__lend_memory(pid_t pid, int fd)
{
    lent_memory.pid = fd < 0 ? 0 : pid;
    lent_memory.fd = fd;
}

/*
 * The memory file stays with the address space that it was opened on, which exec replaces. If the
 * new one is a set-uid program's, addresses that the old program chose must not be read in it.
 */
static int reopen_memory(struct space *space, int thread_fd)
{
    int fd = openat(thread_fd, "mem", O_RDONLY | O_CLOEXEC);
    struct stat now;
    char byte;

    if (fd < 0 && errno == EACCES && lent_memory.pid == space->pid) {
        fd = fcntl(lent_memory.fd, F_DUPFD_CLOEXEC, 0);
        space->has_lent_memory = true;
    }
    if (fd < 0 && errno == EACCES && space->has_lent_memory)
        return pread(space->memory_fd, &byte, 1, 0) != 0 ? 0 : -EACCES;
    if (fd < 0)
        return -errno;
    if (fstatat(thread_fd, "mem", &now, 0) ||
        (space->memory_fd >= 0 && now.st_uid != space->memory_owner)) {
        close(fd);
        return space->memory_fd >= 0 && pread(space->memory_fd, &byte, 1, 0) != 0 ? 0 : -EPERM;
    }
    space->memory_owner = now.st_uid;
    if (space->memory_fd >= 0)
        close(space->memory_fd);
    space->memory_fd = fd;
    return 0;
}

static int open_live_thread(const struct space *space)
{
    return space->process_fd < 0 ? space->process_fd : maps__open_live_thread(space->process_fd);
}

static int compare_lines(const void *left, const void *right)
{
    const struct maps_line *a = left, *b = right;

    return (a->start > b->start) - (a->start < b->start);
}

static bool is_known(const struct space *space, const struct maps_line *line)
{
    unsigned position;

    if (!g_array_binary_search(space->lines, line, compare_lines, &position))
        return false;

    const struct maps_line *known = &g_array_index(space->lines, struct maps_line, position);

    return known->end == line->end && known->file_offset == line->file_offset &&
           known->device == line->device && known->inode == line->inode;
}

static void keep_mapping(struct refresh *refresh, struct mapping mapping, bool gone)
{
    mapping.gone = gone;
    module__ref(mapping.module);
    g_array_append_val(refresh->mappings, mapping);
}

static int add_mapping(struct space *space, struct refresh *refresh, const struct maps_line *line)
{
    struct mapping mapping = {.start = line->start, .end = line->end};
    int error = maps__open_module(refresh->thread_fd, space->memory_fd, line, &mapping.module);

    if (error)
        return error;
    if (module__load_bias(mapping.module, line->start, line->file_offset, &mapping.bias) != 0) {
        module__free(mapping.module);
        return -ENOEXEC;
    }
    refresh->found_new = true;
    g_array_append_val(refresh->mappings, mapping);
    return 0;
}

/* Returns a negative errno if the line is worth another try at the next refresh. */
static int take_line(struct space *space, struct refresh *refresh, const struct maps_line *line)
{
    if (is_known(space, line)) {
        const struct mapping *known = space__mapping_at(space, line->start);

        if (known && !known->gone)
            keep_mapping(refresh, *known, false);
        return 0;
    }

    int error = add_mapping(space, refresh, line);

    if ((error == -EACCES || error == -EPERM || error == -EIO) && !space->unreadable_file) {
        space->unreadable_file = g_strdup(line->name);
        space->unreadable_cause = error;
    }
    return error == -ENOEXEC ? 0 : error;
}

const char *space__unreadable_file(const struct space *space, int *cause)
{
    *cause = space->unreadable_cause;
    return space->unreadable_file;
}

static int compare_overlap(const void *left, const void *right)
{
    const struct mapping *a = left, *b = right;

    return a->end <= b->start ? -1 : a->start >= b->end;
}

/* A change of protection, as by a hook, splits or joins mappings and moves no code. */
static bool is_same_code(const struct mapping *a, const struct mapping *b)
{
    return a->module == b->module && a->bias == b->bias;
}

/* Keeps the old mappings that have gone, in the list or among the displaced. */
static void keep_gone_mappings(struct space *space, struct refresh *refresh)
{
    size_t live_count = refresh->mappings->len;

    FOR_EACH_ELEMENT (struct mapping, old, space->mappings) {
        const struct mapping *live = live_count ? bsearch(old, refresh->mappings->data, live_count,
                                                          sizeof(*old), compare_overlap)
                                                : NULL;

        if (!live && refresh->mappings->len - live_count < MAX_GONE_MAPPINGS) {
            keep_mapping(refresh, *old, true);
        } else if (!live || !is_same_code(live, old)) {
            displaced__add(space->displaced, old);
            space->displacements++;
        }
    }
    g_array_sort(refresh->mappings, compare_overlap);
}

static void tag_mappings(const struct space *space, GArray *mappings)
{
    FOR_EACH_ELEMENT (struct mapping, mapping, mappings) {
        const struct mapping *old = space__mapping_at(space, mapping->start);

        mapping->tag = old && is_same_code(old, mapping)
                           ? old->tag
                           : displaced__choose_tag(space->displaced, mapping);
    }
}

static int take_lines(struct space *space, struct refresh *refresh, GArray *lines)
{
    for (unsigned i = 0; i < lines->len; i++) {
        struct maps_line *line = &g_array_index(lines, struct maps_line, i);
        int error = take_line(space, refresh, line);

        if (error == -EMFILE || error == -ENFILE || error == -ESRCH)
            return error;
        if (error) {
            log__debug("cannot open the mapped file %s: %s", line->name, g_strerror(-error));
            line->end = line->start; /* so that it is not taken as known */
        }
        g_clear_pointer(&line->name, g_free);
    }
    keep_gone_mappings(space, refresh);
    tag_mappings(space, refresh->mappings);
    g_array_unref(space->mappings);
    space->mappings = g_array_ref(refresh->mappings);
    g_array_unref(space->lines);
    space->lines = g_array_ref(lines);
    return 0;
}

int space__refresh(struct space *space)
{
    struct refresh refresh = {.thread_fd = open_live_thread(space)};
    g_autoptr(GArray) lines = NULL;

    if (refresh.thread_fd < 0)
        return refresh.thread_fd;
    refresh.mappings = new_mappings();
    g_clear_pointer(&space->unreadable_file, g_free);

    int error = reopen_memory(space, refresh.thread_fd);

    if (!error)
        error = maps__read(refresh.thread_fd, &lines);
    if (!error)
        error = take_lines(space, &refresh, lines);
    if (refresh.found_new)
        viewer__update(&space->viewer, refresh.thread_fd);
    g_array_unref(refresh.mappings);
    close(refresh.thread_fd);
    return error;
}

/* Libraries are mapped downwards, so the highest is the first that the loader would search. */
u64 space__lookup(struct space *space, const char *name)
{
    u64 address = 0;
    int best_rank = 0;

    for (unsigned i = space->mappings->len; i-- > 0;) {
        const struct mapping *mapping = &g_array_index(space->mappings, struct mapping, i);
        const struct symbol *symbol =
            mapping->gone ? NULL : module__find_symbol(mapping->module, name);
        int rank = symbol ? 1 + 2 * !symbol->is_local + module__is_program(mapping->module) : 0;

        if (rank > best_rank) {
            best_rank = rank;
            address = mapping->bias + symbol->address;
        }
    }
    return address;
}

u64 space__resolve(struct space *space, const struct mapping *mapping, struct call_target target)
{
    u64 address = target.address + mapping->bias;

    return target.through_slot && space__read(space, address, &address, sizeof(address)) ? 0
                                                                                         : address;
}

void space__describe_call(struct space *space, u64 place, GArray *frames)
{
    u64 call = without_code_tag(place) - 1;
    const struct mapping *mapping = space__mapping_of(space, place - 1);

    if (mapping)
        module__describe(mapping->module, &space->viewer, call - mapping->bias, frames);
    else
        g_array_append_vals(frames, &(struct frame){.offset = call}, 1);
}

GPtrArray *space__modules(const struct space *space)
{
    GPtrArray *modules = g_ptr_array_new();

    FOR_EACH_ELEMENT (struct mapping, mapping, space->mappings)
        g_ptr_array_add(modules, mapping->module);
    FOR_EACH_ELEMENT (struct mapping, mapping, space->displaced)
        g_ptr_array_add(modules, mapping->module);
    return modules;
}

const struct viewer *space__viewer(const struct space *space)
{
    return &space->viewer;
}

const char *space__line_trouble(const struct space *space, const struct module *module)
{
    return module__line_trouble(module, &space->viewer);
}

u8 *space__copy_stack(struct space *space, struct thread_snapshot *thread)
{
    u8 *stack = g_malloc(STACK_COPY_BYTES);
    /* The read ends early where the stack does. */
    ssize_t got = pread(space->memory_fd, stack, STACK_COPY_BYTES, (off_t)thread->sp);

    thread->stack = stack;
    thread->stack_bytes = MAX(got, 0);
    return stack;
}

int space__read(struct space *space, u64 address, void *buffer, size_t size)
{
    /* For an address that is not mapped, the kernel waits to lock the memory for writing. */
    if (address < (u64)getpagesize())
        return -EFAULT;

    ssize_t got = space->memory_fd < 0 ? 0 : pread(space->memory_fd, buffer, size, (off_t)address);

    /* Nothing at all is read from an address space that has ended, or was never opened. */
    if (got == 0 && size > 0) {
        int thread_fd = open_live_thread(space);

        if (thread_fd < 0)
            return thread_fd;

        int error = reopen_memory(space, thread_fd);

        close(thread_fd);
        if (error)
            return error;
        got = pread(space->memory_fd, buffer, size, (off_t)address);
    }
    if (got == (ssize_t)size)
        return 0;
    return got == 0 ? -ESRCH : -EFAULT;
}
