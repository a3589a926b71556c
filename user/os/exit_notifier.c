#include "os/exit_notifier.h"

#include <glib-unix.h>
#include <sys/epoll.h>
#include <sys/pidfd.h>

struct exit_notifier {
    int pidfd;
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
    *notifier = (struct exit_notifier){epoll < 0 ? -1 : pidfd_open(pid, 0), on_exit, context};
    if (notifier->pidfd >= 0 && !epoll_ctl(epoll, EPOLL_CTL_ADD, notifier->pidfd, &event))
        return g_steal_pointer(&notifier);
    if (notifier->pidfd >= 0)
        close(notifier->pidfd);
    return NULL;
}

void exit_notifier__free(struct exit_notifier *notifier)
{
    epoll_ctl(epoll, EPOLL_CTL_DEL, notifier->pidfd, NULL);
    close(notifier->pidfd);
    g_free(notifier);
}
