#include "os/procfs.h"

#include <errno.h>
#include <fcntl.h>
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

/* One read gives all of such a file, and the profile reads many. */
char *procfs__read_task(pid_t pid, pid_t tid, const char *name)
{
    char text[1024];

    g_snprintf(text, sizeof(text), "/proc/%d/task/%d/%s", pid, tid, name);

    int fd = open(text, O_RDONLY | O_CLOEXEC);

    if (fd < 0)
        return NULL;

    ssize_t bytes = read(fd, text, sizeof(text));

    close(fd);
    return bytes < 0 ? NULL : g_strndup(text, bytes);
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

/* In the file stat, counted from the bracket that ends the name. */
enum stat_field {
    STATE = 1,
    PARENT,
    FLAGS = 7,
    USER_TICKS = 12,
    SYSTEM_TICKS,
    START_TIME = 20,
    PROCESSOR = 37,
};

#define FORKED_WITHOUT_EXEC 0x40
#define KERNEL_THREAD 0x200000

static char **split_stat(const char *text)
{
    g_auto(GStrv) fields = g_strsplit(strrchr(text, ')') ?: "", " ", 0);

    return g_strv_length(fields) > PROCESSOR ? g_steal_pointer(&fields) : NULL;
}

static u64 number_in(char **fields, enum stat_field field)
{
    return g_ascii_strtoull(fields[field], NULL, 10);
}

int procfs__lineage(pid_t pid, struct lineage *lineage)
{
    g_autofree char *text = procfs__read(pid, "stat");
    g_auto(GStrv) fields = text ? split_stat(text) : NULL;

    if (!fields)
        return text ? -ESRCH : -errno;
    *lineage = (struct lineage){(pid_t)number_in(fields, PARENT), number_in(fields, START_TIME),
                                number_in(fields, FLAGS) & FORKED_WITHOUT_EXEC};
    return 0;
}

int procfs__task_status(pid_t pid, pid_t tid, struct task_status *status)
{
    g_autofree char *text = procfs__read_task(pid, tid, "stat");
    g_auto(GStrv) fields = text ? split_stat(text) : NULL;

    if (!fields)
        return text ? -ESRCH : -errno;
    *status = (struct task_status){.state = *fields[STATE],
                                   .is_kernel_thread = number_in(fields, FLAGS) & KERNEL_THREAD,
                                   .cpu = number_in(fields, PROCESSOR),
                                   .cpu_ticks = number_in(fields, USER_TICKS) +
                                                number_in(fields, SYSTEM_TICKS)};
    *strrchr(text, ')') = '\0';
    g_strlcpy(status->name, strchr(text, '(') + 1, sizeof(status->name));
    return 0;
}

int procfs__schedstat(pid_t pid, pid_t tid, struct schedstat *schedstat)
{
    g_autofree char *text = procfs__read_task(pid, tid, "schedstat");
    char *rest = text;

    if (!text)
        return -errno;
    schedstat->running_ns = g_ascii_strtoull(rest, &rest, 10);
    schedstat->runnable_ns = g_ascii_strtoull(rest, &rest, 10);
    schedstat->slices = g_ascii_strtoull(rest, &rest, 10);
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

static bool look_up(pid_t pid, const char *name, struct stat *file)
{
    char path[64];

    g_snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
    return !stat(path, file);
}

uid_t procfs__user(pid_t pid)
{
    struct stat folder;

    return look_up(pid, "", &folder) ? folder.st_uid : NO_USER;
}

bool procfs__is_dumpable_for(pid_t pid, uid_t uid)
{
    struct stat memory;

    /* The kernel gives this file to root once a process has changed its rights. */
    return look_up(pid, "mem", &memory) && memory.st_uid == uid;
}

bool procfs__has_capabilities(pid_t pid)
{
    g_autofree char *status = procfs__read(pid, "status");
    struct stat theirs, own;

    return g_ascii_strtoull(procfs__field(status, "CapPrm"), NULL, 16) &&
           (!look_up(pid, "ns/user", &theirs) || stat("/proc/self/ns/user", &own) ||
            theirs.st_ino == own.st_ino);
}

/* The real, effective and saved ones. A process can make itself dumpable again while they differ.
 */
static bool has_one_id(const char *status, const char *key)
{
    char *rest = (char *)procfs__field(status, key);
    u64 real = g_ascii_strtoull(rest, &rest, 10), effective = g_ascii_strtoull(rest, &rest, 10);

    return *rest && effective == real && g_ascii_strtoull(rest, NULL, 10) == real;
}

bool procfs__is_open_to(pid_t pid, uid_t uid)
{
    g_autofree char *status = procfs__read(pid, "status");

    return has_one_id(status, "Uid") && has_one_id(status, "Gid") &&
           procfs__number(status, "Uid") == uid && procfs__is_dumpable_for(pid, uid);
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

void procfs__volunteer_for_oom_kill(void)
{
    FILE *score = fopen("/proc/self/oom_score_adj", "we");

    if (score) {
        fputs("1000", score);
        fclose(score);
    }
}
