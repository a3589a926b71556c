#include "os/procfs.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The kernel allows a program 6 MiB of arguments and environment together. */
#define MAX_FILE_BYTES (6 << 20)
#define MAX_ARGUMENT_BYTES 4096
#define MAX_CHILDREN_BYTES (64 << 10)

static GString *read_start(pid_t pid, const char *name, size_t max_bytes)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);
    FILE *file = fopen(path, "re");
    char chunk[4096];
    size_t bytes;

    if (!file)
        return NULL;

    GString *text = g_string_new(NULL);

    while ((bytes = fread(chunk, 1, MIN(sizeof(chunk), max_bytes - text->len), file)) > 0)
        g_string_append_len(text, chunk, (gssize)bytes);
    if (ferror(file))
        g_string_free(g_steal_pointer(&text), TRUE);
    fclose(file);
    return text;
}

char *procfs__read(pid_t pid, const char *name)
{
    GString *text = read_start(pid, name, MAX_FILE_BYTES);

    return text ? g_string_free(text, FALSE) : NULL;
}

/* The kernel escapes line ends in a process's name, so no field can be forged. */
const char *procfs__field(const char *text, const char *key)
{
    size_t length = strlen(key);

    for (const char *line = text; line; line = strchr(line, '\n')) {
        line += *line == '\n';
        if (!strncmp(line, key, length) && line[length] == ':')
            return line + length + 1 + strspn(line + length + 1, " \t");
    }
    return "";
}

u64 procfs__number(const char *text, const char *key)
{
    return g_ascii_strtoull(procfs__field(text, key), NULL, 10);
}

static char **read_list(pid_t pid, const char *name, size_t max_bytes)
{
    g_autoptr(GString) text = read_start(pid, name, max_bytes);

    if (!text)
        return NULL;

    g_autoptr(GStrvBuilder) list = g_strv_builder_new();

    for (size_t at = 0; at < text->len; at += strlen(text->str + at) + 1)
        if (text->str[at])
            g_strv_builder_add(list, text->str + at);
    return g_strv_builder_end(list);
}

char **procfs__environment(pid_t pid)
{
    return read_list(pid, "environ", MAX_FILE_BYTES);
}

char **procfs__arguments(pid_t pid)
{
    return read_list(pid, "cmdline", MAX_ARGUMENT_BYTES);
}

char **procfs__children(pid_t pid)
{
    g_autofree char *name = g_strdup_printf("task/%d/children", pid);
    g_autoptr(GString) text = read_start(pid, name, MAX_CHILDREN_BYTES);

    return text ? g_strsplit(g_strchomp(text->str), " ", 0) : NULL;
}

int procfs__lineage(pid_t pid, struct lineage *lineage)
{
    enum {
        PARENT = 2, /* counted from the bracket that ends the name */
        FLAGS = 7,
        START_TIME = 20,
        FORKED_WITHOUT_EXEC = 0x40
    };
    g_autofree char *text = procfs__read(pid, "stat");

    if (!text)
        return -errno;

    g_auto(GStrv) fields = g_strsplit(strrchr(text, ')') ?: "", " ", 0);

    if (g_strv_length(fields) <= START_TIME)
        return -ESRCH;
    *lineage = (struct lineage){(pid_t)g_ascii_strtoll(fields[PARENT], NULL, 10),
                                g_ascii_strtoull(fields[START_TIME], NULL, 10),
                                g_ascii_strtoull(fields[FLAGS], NULL, 10) & FORKED_WITHOUT_EXEC};
    return 0;
}

int procfs__owner(pid_t pid, uid_t *uid, gid_t *gid)
{
    g_autofree char *status = procfs__read(pid, "status");

    if (!*procfs__field(status, "Uid") || !*procfs__field(status, "Gid"))
        return status ? -ESRCH : -errno;
    *uid = procfs__number(status, "Uid");
    *gid = procfs__number(status, "Gid");
    return 0;
}

bool procfs__is_open_to(pid_t pid, uid_t uid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/mem", pid);
    struct stat memory;
    uid_t owner = 0;
    gid_t group;

    /* The kernel gives this file to root once a process has changed its rights. */
    return !procfs__owner(pid, &owner, &group) && owner == uid && !stat(path, &memory) &&
           memory.st_uid == uid;
}

u64 procfs__resident_bytes(pid_t pid)
{
    g_autofree char *statm = procfs__read(pid, "statm");
    const char *resident = statm ? strchr(statm, ' ') : NULL;

    return resident ? g_ascii_strtoull(resident, NULL, 10) * getpagesize() : 0;
}

static GArray *numbered_entries(const char *path)
{
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    GArray *numbers = g_array_new(FALSE, FALSE, sizeof(pid_t));

    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        pid_t number = (pid_t)strtol(name, NULL, 10);

        if (number > 0)
            g_array_append_val(numbers, number);
    }
    return numbers;
}

GArray *procfs__processes(void)
{
    return numbered_entries("/proc");
}

GArray *procfs__threads(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);

    return numbered_entries(path);
}

GArray *procfs__family(pid_t pid)
{
    g_autoptr(GArray) all = procfs__processes();
    g_autofree pid_t *parents = g_new0(pid_t, all->len);
    GArray *family = g_array_new(FALSE, FALSE, sizeof(pid_t));

    for (guint i = 0; i < all->len; i++) {
        g_autofree char *status = procfs__read(g_array_index(all, pid_t, i), "status");

        parents[i] = (pid_t)procfs__number(status, "PPid");
    }
    g_array_append_val(family, pid);
    for (guint next = 0; next < family->len; next++) {
        for (guint i = 0; i < all->len; i++) {
            if (parents[i] == g_array_index(family, pid_t, next)) {
                g_array_append_val(family, g_array_index(all, pid_t, i));
                parents[i] = 0;
            }
        }
    }
    return family;
}
