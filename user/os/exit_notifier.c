#include "os/exit_notifier.h"

#include <glib-unix.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/pidfd.h>

#include "os/procfs.h"

/* Of /proc/PID/stat, counted from the state, which follows the name. */
#define EXIT_CODE_FIELD 49

/* struct pidfd_info of Linux 6.15, which keeps the status of a process that has been waited for. */
struct exit_info {
    u64 mask, cgroup;
    u32 ids[11];
    s32 exit_code;
};
#define INFO_OF_EXIT 8
#define GET_EXIT_INFO _IOWR(0xff, 11, struct exit_info)

struct exit_notifier {
    int pidfd;
    pid_t pid;
    void (*on_exit)(void *context);
    void *context;
};

static int epoll = -1;

/* One at a time, since a callback may free other notifiers. */
static gboolean on_readable(int fd, GIOCondition condition, gpointer unused)
{
    struct epoll_event event;

    (void)condition, (void)unused;
    if (epoll_wait(fd, &event, 1, 0) == 1) {
        const struct exit_notifier *notifier = event.data.ptr;

        notifier->on_exit(notifier->context);
    }
    return G_SOURCE_CONTINUE;
}

struct exit_notifier *exit_notifier__new(pid_t pid, void (*on_exit)(void *context), void *context)
{
    g_autofree struct exit_notifier *notifier = g_new(struct exit_notifier, 1);
    struct epoll_event event = {.events = EPOLLIN, .data.ptr = notifier};

    if (epoll < 0 && (epoll = epoll_create1(EPOLL_CLOEXEC)) >= 0)
        g_unix_fd_add(epoll, G_IO_IN, on_readable, NULL);
    *notifier = (struct exit_notifier){epoll < 0 ? -1 : pidfd_open(pid, 0), pid, on_exit, context};
    if (notifier->pidfd >= 0 && !epoll_ctl(epoll, EPOLL_CTL_ADD, notifier->pidfd, &event))
        return g_steal_pointer(&notifier);
    if (notifier->pidfd >= 0)
        close(notifier->pidfd);
    return NULL;
}

bool exit_notifier__wait_status(const struct exit_notifier *notifier, int *status)
{
    g_autofree char *stat = procfs__read(notifier->pid, "stat");
    const char *name_end = stat ? strrchr(stat, ')') : NULL;
    g_auto(GStrv) fields = g_strsplit(name_end ? name_end + 2 : "", " ", -1);
    struct exit_info info = {.mask = INFO_OF_EXIT};

    if (!ioctl(notifier->pidfd, GET_EXIT_INFO, &info) && (info.mask & INFO_OF_EXIT)) {
        *status = info.exit_code;
        return true;
    }
    if (g_strv_length(fields) <= EXIT_CODE_FIELD || *fields[0] != 'Z')
        return false;
    *status = (int)g_ascii_strtoll(fields[EXIT_CODE_FIELD], NULL, 10);
    return true;
}

void exit_notifier__free(struct exit_notifier *notifier)
{
    epoll_ctl(epoll, EPOLL_CTL_DEL, notifier->pidfd, NULL);
    close(notifier->pidfd);
    g_free(notifier);
}
