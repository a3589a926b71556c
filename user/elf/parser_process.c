#include "elf/parser_process.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "parser/channel.h"

static GSList *unreaped;

/* By exec, so that it has none of the tracer's memory. */
static int spawn(int socket_fd, pid_t *pid)
{
    g_autofree char *libraries = g_strconcat("LD_LIBRARY_PATH=", g_getenv("LD_LIBRARY_PATH"), NULL);
    char *environment[] = {libraries, "GNUTLS_NO_IMPLICIT_INIT=1", NULL};
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t all;

    /* Signals are for the tracer. And with SIGCONT blocked, no tracer stops it to look at it. */
    sigfillset(&all);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);
    posix_spawn_file_actions_init(&actions);

    int error = posix_spawn_file_actions_adddup2(&actions, socket_fd, STDIN_FILENO)
                    ?: posix_spawn(pid, "/proc/self/exe", &actions, &attributes,
                                   (char *[]){(char *)parser__name, NULL}, environment);

    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return -error;
}

int parser_process__start(struct parser_process *process, u64 deadline_ns)
{
    struct answer greeting;
    int ends[2], status;
    pid_t pid = 0;

    parser_process__reap();
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
        return -errno;
    status = spawn(ends[1], &pid);
    close(ends[1]);
    if (status) {
        close(ends[0]);
        return status;
    }
    *process = (struct parser_process){pid, getpid(), ends[0]};
    status = channel__await_answer(ends[0], deadline_ns, &greeting);
    if (!status)
        status = greeting.item_bytes == sizeof(int) ? *(int *)greeting.items : -EPROTO;
    answer__clear(&greeting);
    if (status)
        parser_process__end(process);
    return status;
}

bool parser_process__is_running(const struct parser_process *process)
{
    return process->parent == getpid();
}

void parser_process__end(struct parser_process *process)
{
    if (!parser_process__is_running(process))
        return;
    /* Where SIGCHLD is ignored, the id of one that has died is free for any process. */
    if (waitpid(process->pid, NULL, WNOHANG) == 0) {
        kill(process->pid, SIGKILL);
        unreaped = g_slist_prepend(unreaped, GINT_TO_POINTER(process->pid));
    }
    close(process->socket_fd);
    *process = (struct parser_process){0};
}

bool parser_process__reap(void)
{
    for (GSList *link = unreaped, *next; link; link = next) {
        next = link->next;
        if (waitpid(GPOINTER_TO_INT(link->data), NULL, WNOHANG) != 0)
            unreaped = g_slist_delete_link(unreaped, link);
    }
    return !unreaped;
}
