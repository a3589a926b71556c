#include "mpi/process.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* The kernel allows a program 6 MiB of arguments and environment together. */
#include "os/rights.h"

#define MAX_ENVIRONMENT_BYTES (6 << 20)
#define MAX_ARGUMENT_BYTES 4096
#define MAX_CHILDREN_BYTES (64 << 10)
#define MAX_STATUS_BYTES 4096

/* The start of /proc/PID/name, or NULL with errno set. */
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
    fclose(file);
    return text;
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

char **process__environment(pid_t pid)
{
    return read_list(pid, "environ", MAX_ENVIRONMENT_BYTES);
}

char **process__arguments(pid_t pid)
{
    return read_list(pid, "cmdline", MAX_ARGUMENT_BYTES);
}

char **process__children(pid_t pid)
{
    g_autofree char *name = g_strdup_printf("task/%d/children", pid);
    g_autoptr(GString) text = read_start(pid, name, MAX_CHILDREN_BYTES);

    return text ? g_strsplit(g_strchomp(text->str), " ", 0) : NULL;
}

int process__lineage(pid_t pid, struct lineage *lineage)
{
    enum {
        PARENT = 2,
        START_TIME = 20
    }; /* counted from the bracket that ends the name */
    g_autoptr(GString) text = read_start(pid, "stat", MAX_STATUS_BYTES);

    if (!text)
        return -errno;

    const char *name_end = strrchr(text->str, ')');
    g_auto(GStrv) fields = g_strsplit(name_end ? name_end : "", " ", 0);

    if (g_strv_length(fields) <= START_TIME)
        return -ESRCH;
    lineage->parent = (pid_t)g_ascii_strtoll(fields[PARENT], NULL, 10);
    lineage->start_ticks = g_ascii_strtoull(fields[START_TIME], NULL, 10);
    return 0;
}

int process__owner(pid_t pid, uid_t *uid, gid_t *gid)
{
    g_autoptr(GString) text = read_start(pid, "status", MAX_STATUS_BYTES);

    if (!text)
        return -errno;

    /* The kernel escapes line ends in the process's name, so these cannot be forged. */
    const char *user = strstr(text->str, "\nUid:"), *group = strstr(text->str, "\nGid:");

    if (!user || !group)
        return -ESRCH;
    *uid = g_ascii_strtoull(user + strlen("\nUid:"), NULL, 10);
    *gid = g_ascii_strtoull(group + strlen("\nGid:"), NULL, 10);
    return 0;
}

bool process__is_open_to(pid_t pid, uid_t uid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/mem", pid);
    struct stat memory;
    uid_t owner = 0;
    gid_t group;

    /* The kernel gives this file to root once a process has changed its rights. */
    return !process__owner(pid, &owner, &group) && owner == uid && !stat(path, &memory) &&
           memory.st_uid == uid;
}

int process__open_memory(pid_t tid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d", tid);
    int folder = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);

    if (folder < 0)
        return -1;

    int fd = rights__open_for_process(folder, folder, "mem", O_WRONLY | O_CLOEXEC);

    close(folder);
    return MAX(fd, -1);
}
