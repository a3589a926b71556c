#include "elf/files.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <unistd.h>

/* Merely opening a device or a pipe can block or have effects; O_PATH does neither. */
int file__locate(int directory_fd, const char *path)
{
    int handle = openat(directory_fd, path, O_PATH | O_CLOEXEC);
    struct stat status;

    if (handle < 0)
        return -errno;

    int refusal = fstat(handle, &status) ? errno : 0;

    if (!refusal && S_ISREG(status.st_mode))
        return handle;
    close(handle);
    return -(refusal ?: ENOEXEC);
}

static char *link_to(int fd)
{
    return g_strdup_printf("/proc/self/fd/%d", fd);
}

static int reopen(int handle)
{
    g_autofree char *link = link_to(handle);
    /* Without O_NONBLOCK, the owner's lease on the file would hold the open up. */
    int fd = open(link, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

    return fd < 0 ? -errno : fd;
}

int file__open_for(int handle, uid_t user, gid_t group)
{
    if (handle < 0)
        return handle;

    int fd = reopen(handle);

    if (fd == -EACCES && user != geteuid()) {
        gid_t own_group = setfsgid(group);
        uid_t own_user = setfsuid(user);

        fd = reopen(handle);
        setfsuid(own_user);
        setfsgid(own_group);
    }
    close(handle);
    return fd;
}

int file__open(int handle)
{
    return file__open_for(handle, geteuid(), getegid());
}

char *file__path(int fd)
{
    g_autofree char *link = link_to(fd);

    return g_file_read_link(link, NULL);
}

int *directory__open(int parent_fd, const char *path)
{
    int fd = openat(parent_fd, path, O_PATH | O_DIRECTORY | O_CLOEXEC);

    return fd < 0 ? NULL : g_rc_box_dup(sizeof(fd), &fd);
}

int *directory__ref(int *directory)
{
    return directory ? g_rc_box_acquire(directory) : NULL;
}

static void close_directory(void *directory)
{
    close(*(int *)directory);
}

void directory__unref(int *directory)
{
    if (directory)
        g_rc_box_release_full(directory, close_directory);
}
