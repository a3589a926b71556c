#include "os/rights.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/fsuid.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "os/procfs.h"

static GArray *parse_groups(const char *text)
{
    GArray *groups = g_array_new(FALSE, FALSE, sizeof(gid_t));

    for (char *end;; text = end) {
        gid_t group = strtoul(text, &end, 10);

        if (end == text)
            return groups;
        g_array_append_val(groups, group);
    }
}

bool rights__of_process(int process_fd, struct rights *rights)
{
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d/status", process_fd);
    g_autofree char *status = NULL;

    if (!g_file_get_contents(path, &status, NULL, NULL) || !*procfs__field(status, "Groups"))
        return false;
    *rights = (struct rights){procfs__number(status, "Uid"), procfs__number(status, "Gid"),
                              parse_groups(procfs__field(status, "Groups"))};
    return true;
}

void rights__clear(struct rights *rights)
{
    g_clear_pointer(&rights->groups, g_array_unref);
}

/* glibc's setgroups would change every thread. The other two tell only the id before. */
static bool take(const struct rights *rights)
{
    bool has_groups = syscall(SYS_setgroups, rights->groups->len, rights->groups->data) == 0;

    setfsgid(rights->group);
    setfsuid(rights->user);
    return has_groups && (gid_t)setfsgid(-1) == rights->group &&
           (uid_t)setfsuid(-1) == rights->user;
}

bool rights__enter(const struct rights *rights, struct rights *own)
{
    *own = (struct rights){setfsuid(-1), setfsgid(-1), NULL};
    if (rights->user == own->user)
        return true;

    int count = MAX(getgroups(0, NULL), 0);

    own->groups = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(gid_t)), count);
    if (getgroups(count, (gid_t *)own->groups->data) != count) {
        rights__clear(own);
        return false;
    }
    if (take(rights))
        return true;
    rights__leave(own);
    return false;
}

void rights__leave(struct rights *own)
{
    if (own->groups)
        take(own);
    rights__clear(own);
}

static int open_or_error(int directory_fd, const char *path, int flags)
{
    int fd = openat(directory_fd, path, flags);

    return fd < 0 ? -errno : fd;
}

int rights__open_for_process(int process_fd, int directory_fd, const char *path, int flags)
{
    int fd = open_or_error(directory_fd, path, flags);
    struct rights rights, own;

    if (fd != -EACCES || !rights__of_process(process_fd, &rights))
        return fd;
    if (rights__enter(&rights, &own)) {
        fd = open_or_error(directory_fd, path, flags);
        rights__leave(&own);
    }
    rights__clear(&rights);
    return fd;
}

int rights__open_memory(pid_t tid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d", tid);
    int folder = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);

    if (folder < 0)
        return -1;

    int fd = rights__open_for_process(folder, folder, "mem", O_WRONLY | O_CLOEXEC);

    close(folder);
    return MAX(fd, -1);
}
