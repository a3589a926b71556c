#include "base/exit_watch.h"

#include <glib-unix.h>
#include <sys/epoll.h>

struct exit_watch {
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
        const struct exit_watch *watch = event.data.ptr;

        watch->on_exit(watch->context);
    }
    return G_SOURCE_CONTINUE;
}

struct exit_watch *exit_watch__new(int pidfd, void (*on_exit)(void *context), void *context)
{
    g_autofree struct exit_watch *watch = g_new(struct exit_watch, 1);
    struct epoll_event event = {.events = EPOLLIN, .data.ptr = watch};

    *watch = (struct exit_watch){pidfd, on_exit, context};
    if (epoll < 0) {
        epoll = epoll_create1(EPOLL_CLOEXEC);
        if (epoll < 0)
            return NULL;
        g_unix_fd_add(epoll, G_IO_IN, on_readable, NULL);
    }
    return epoll_ctl(epoll, EPOLL_CTL_ADD, pidfd, &event) ? NULL : g_steal_pointer(&watch);
}

void exit_watch__free(struct exit_watch *watch)
{
    epoll_ctl(epoll, EPOLL_CTL_DEL, watch->pidfd, NULL);
    g_free(watch);
}
