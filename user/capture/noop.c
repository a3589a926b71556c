/*
 * Launchers close their children's descriptors, and the job may not look into the tracer. So a
 * small process of the job's own user holds the library open, under /proc, until the command ends.
 */
#include "capture/noop.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* Launchers copy LD_PRELOAD to other nodes. There, a low number could be some process's pipe. */
#define PUBLIC_FD 997

enum holder_fd {
    LIBRARY_FD,
    COMMAND_FD,
    READY_FD,
    HOLDER_FDS
};

static int write_library(const GPtrArray *functions)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);

    /* The Fortran bindings go straight to the PMPI_ names. */
    for (guint i = 0; i < functions->len; i++) {
        g_ptr_array_add(names, g_strdup(functions->pdata[i]));
        g_ptr_array_add(names, g_strconcat("P", functions->pdata[i], NULL));
    }

    g_autoptr(GBytes) library = noop__library(names);
    size_t bytes = g_bytes_get_size(library);
    int fd = memfd_create("mpitrace-noop", MFD_CLOEXEC);

    return fd >= 0 && write(fd, g_bytes_get_data(library, NULL), bytes) == (ssize_t)bytes ? fd : -1;
}

static G_GNUC_NORETURN void hold_library(int fds[HOLDER_FDS])
{
    struct pollfd command = {.fd = COMMAND_FD, .events = POLLIN};
    pid_t pid = getpid();

    for (int i = 0; i < HOLDER_FDS; i++)
        fds[i] = fcntl(fds[i], F_DUPFD, HOLDER_FDS);
    for (int i = 0; i < HOLDER_FDS; i++)
        dup2(fds[i], i);
    closefrom(HOLDER_FDS);
    setsid();
    /* A change of user closed its /proc entry to that user. It now has nothing else open. */
    prctl(PR_SET_DUMPABLE, 1);
    if (dup2(LIBRARY_FD, PUBLIC_FD) == PUBLIC_FD &&
        write(READY_FD, &pid, sizeof(pid)) == sizeof(pid))
        TEMP_FAILURE_RETRY(poll(&command, 1, -1));
    _exit(0);
}

/* By way of a child that exits, so that the job finds no child that it did not start. */
static pid_t start_holder(int library_fd)
{
    int command_fd = pidfd_open(getpid(), 0), ready[2];
    pid_t child, holder;

    if (command_fd < 0 || pipe2(ready, O_CLOEXEC) || (child = fork()) < 0)
        return -errno;
    if (child == 0) {
        if (fork() == 0)
            hold_library((int[]){library_fd, command_fd, ready[1]});
        _exit(0);
    }
    close(ready[1]);
    waitpid(child, NULL, 0);
    return read(ready[0], &holder, sizeof(holder)) == sizeof(holder) ? holder : -EAGAIN;
}

int noop__preload(const GPtrArray *functions)
{
    const char *others = g_getenv("LD_PRELOAD");
    int library_fd = write_library(functions);
    pid_t holder = library_fd < 0 ? -errno : start_holder(library_fd);

    if (holder < 0)
        return holder;

    g_autofree char *preload =
        g_strdup_printf("/proc/%d/fd/%d%s%s", holder, PUBLIC_FD, others ? ":" : "", others ?: "");

    g_setenv("LD_PRELOAD", preload, TRUE);
    return 0;
}
