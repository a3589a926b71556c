#include "os/detached.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

union attachment {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int))];
};

/* So that what kills the tracer by name does not kill this too. */
static void set_apart(const char *name)
{
    g_autofree char *command_line = NULL;
    size_t length;
    sigset_t all;

    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    prctl(PR_SET_NAME, name);
    if (g_file_get_contents("/proc/self/cmdline", &command_line, &length, NULL)) {
        memset(program_invocation_name, 0, length);
        g_strlcpy(program_invocation_name, name, length);
    }
}

static void keep_only(int *fds, int count)
{
    /* By way of higher numbers, as one may stand in another's place. */
    for (int i = 0; i < count; i++)
        fds[i] = fcntl(fds[i], F_DUPFD, count);
    for (int i = 0; i < count; i++)
        dup2(fds[i], i);
    closefrom(count);
}

bool detached__fork(const char *name, int *fds, int count)
{
    pid_t child = fork();

    if (child > 0)
        waitpid(child, NULL, 0);
    if (child != 0)
        return false;
    if (setsid() < 0 || fork() != 0 || chdir("/"))
        _exit(0);
    set_apart(name);
    keep_only(fds, count);
    return true;
}

ssize_t detached__send(int socket, const void *data, size_t bytes, int fd, int flags)
{
    union attachment attachment = {{CMSG_LEN(sizeof(fd)), SOL_SOCKET, SCM_RIGHTS}};
    struct msghdr message = {.msg_iov = &(struct iovec){(void *)data, bytes},
                             .msg_iovlen = 1,
                             .msg_control = &attachment,
                             .msg_controllen = fd < 0 ? 0 : sizeof(attachment)};

    memcpy(CMSG_DATA(&attachment.header), &fd, sizeof(fd));
    return TEMP_FAILURE_RETRY(sendmsg(socket, &message, flags | MSG_NOSIGNAL));
}

ssize_t detached__receive(int socket, void *data, size_t bytes, int *fd)
{
    union attachment attachment = {0};
    struct msghdr message = {.msg_iov = &(struct iovec){data, bytes},
                             .msg_iovlen = 1,
                             .msg_control = &attachment,
                             .msg_controllen = sizeof(attachment)};
    ssize_t got = recvmsg(socket, &message, 0);

    *fd = -1;
    if (got > 0 && CMSG_FIRSTHDR(&message))
        memcpy(fd, CMSG_DATA(&attachment.header), sizeof(*fd));
    return got;
}
