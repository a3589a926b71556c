#include "run/signal_witness.h"

#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "os/detached.h"

/* For a sender that goes through the processes one by one. */
#define WAIT_NS (50 * MILLISECOND_NS)

/* Its signals stay blocked, and so pending, until it is asked about them. */
static _Noreturn void answer_questions(int socket)
{
    unsigned char signal;
    sigset_t set;

    detached__become_helper("signal-witness", &socket, 1);
    while (recv(0, &signal, 1, 0) == 1) {
        bool saw;

        sigemptyset(&set);
        sigaddset(&set, signal);
        saw = sigtimedwait(&set, NULL, &(struct timespec){.tv_nsec = WAIT_NS}) > 0;
        send(0, &saw, 1, MSG_NOSIGNAL);
    }
    _exit(0);
}

int signal_witness__start(void)
{
    sigset_t all, before;
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
        return -1;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    if (fork() == 0)
        answer_questions(ends[1]);
    sigprocmask(SIG_SETMASK, &before, NULL);
    close(ends[1]);
    return ends[0];
}

bool signal_witness__saw(int witness, int signal)
{
    unsigned char question = signal, saw = false;

    return send(witness, &question, 1, MSG_NOSIGNAL) == 1 && recv(witness, &saw, 1, 0) == 1 && saw;
}
