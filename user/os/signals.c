#include "os/signals.h"

#include <glib-unix.h>
#include <signal.h>
#include <unistd.h>

static struct {
    signal_handler *handler;
    void *context;
} watcher;

static gboolean on_readable(int fd, GIOCondition condition, gpointer unused)
{
    struct signalfd_siginfo received;

    (void)condition, (void)unused;
    while (read(fd, &received, sizeof(received)) == sizeof(received))
        watcher.handler(&received, watcher.context);
    return G_SOURCE_CONTINUE;
}

void signals__handle(signal_handler *handler, void *context)
{
    static const int handled[] = {SIGINT,  SIGTERM, SIGHUP,  SIGQUIT,
                                  SIGUSR1, SIGUSR2, SIGALRM, SIGCHLD};
    sigset_t set;

    sigemptyset(&set);
    for (size_t i = 0; i < G_N_ELEMENTS(handled); i++)
        sigaddset(&set, handled[i]);
    sigprocmask(SIG_BLOCK, &set, NULL);
    /* If it came to us ignored, the kernel would discard the command's exit status. */
    signal(SIGCHLD, SIG_DFL);
    /* A closed pipe or a limit on file size must give an error, not lose the record. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    watcher.handler = handler;
    watcher.context = context;
    g_unix_fd_add(signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC), G_IO_IN, on_readable, NULL);
}
