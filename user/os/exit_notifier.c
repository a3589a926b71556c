#include "os/exit_notifier.h"

#include <glib-unix.h>
#include <sys/epoll.h>

struct exit_notifier {
    int pidfd;
    void (*on_exit)(void *context);
    void *context;
};

static int epoll = -1;

/* One at a time, since a callback may free other watches. */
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

struct exit_notifier *exit_notifier__new(int pidfd, void (*on_exit)(void *context), void *context)
{
    g_autofree struct exit_notifier *notifier = g_new(struct exit_notifier, 1);
    struct epoll_event event = {.events = EPOLLIN, .data.ptr = notifier};

    *notifier = (struct exit_notifier){pidfd, on_exit, context};
    if (epoll < 0) {
        epoll = epoll_create1(EPOLL_CLOEXEC);
        if (epoll < 0)
            return NULL;
        g_unix_fd_add(epoll, G_IO_IN, on_readable, NULL);
    }
    return epoll_ctl(epoll, EPOLL_CTL_ADD, pidfd, &event) ? NULL : g_steal_pointer(&notifier);
}

void exit_notifier__free(struct exit_notifier *notifier)
{
    epoll_ctl(epoll, EPOLL_CTL_DEL, notifier->pidfd, NULL);
    g_free(notifier);
}
