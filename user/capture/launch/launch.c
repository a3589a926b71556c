#include "capture/launch/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/log.h"
#include "capture/state/client.h"
#include "os/invoker.h"

enum {
    STATUS_NOT_STARTED = 125,
    STATUS_CANNOT_RUN = 126,
    STATUS_NOT_FOUND = 127,
    STATUS_SIGNAL_BASE = 128,
};

static G_GNUC_NORETURN void wait_and_run(int go_fd, char **command, const char *marker,
                                         struct preloads preloads)
{
    GError *error = NULL;
    char go;
    int status;

    if (read(go_fd, &go, 1) != 1)
        _exit(STATUS_NOT_STARTED);
    status = invoker__become();
    if (status) {
        log__error("cannot run the job as the invoking user: %s", g_strerror(-status));
        _exit(STATUS_NOT_STARTED);
    }
    g_setenv(SESSION_MARKER_VARIABLE, marker, TRUE);
    preload__exec(command, marker, preloads, &error);
    if (error) {
        log__error("%s", error->message);
        _exit(STATUS_NOT_STARTED);
    }
    if (errno == ENOENT) {
        log__error("%s: command not found; sudo may have changed PATH, so try its full path",
                   command[0]);
        _exit(STATUS_NOT_FOUND);
    }
    log__error("cannot run %s: %s", command[0], g_strerror(errno));
    _exit(STATUS_CANNOT_RUN);
}

bool launch__prepare(struct launch *launch, char **command, const char *marker, GError **error)
{
    int go_pipe[2];

    if (pipe2(go_pipe, O_CLOEXEC) || (launch->pid = fork()) < 0)
        return fail(error, "cannot start %s: %s", command[0], g_strerror(errno));
    if (launch->pid == 0) {
        close(go_pipe[1]);
        wait_and_run(go_pipe[0], command, marker, launch->preloads);
    }
    close(go_pipe[0]);
    launch->go_fd = go_pipe[1];
    return true;
}

void launch__go(struct launch *launch)
{
    /* This fails only if the child has been killed, and its exit status will say so. */
    if (write(launch->go_fd, "", 1) != 1)
        log__debug("the command ended before it began: %s", g_strerror(errno));
    close(launch->go_fd);
}

void launch__cancel(struct launch *launch)
{
    close(launch->go_fd);
    waitpid(launch->pid, NULL, 0);
}

int launch__shell_status(int wait_status)
{
    return WIFSIGNALED(wait_status) ? STATUS_SIGNAL_BASE + WTERMSIG(wait_status)
                                    : WEXITSTATUS(wait_status);
}
