#include "cli/witness.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

/* The kernel signals a group's members one after another. */
#define DELIVERY_NS 5000000

static _Noreturn void answer_questions(int connection)
{
    unsigned char number;

    prctl(PR_SET_NAME, "job-witness");
    dup2(connection, 0);
    closefrom(1);
    while (read(0, &number, 1) == 1) {
        sigset_t asked;

        sigemptyset(&asked);
        sigaddset(&asked, number);
        number = sigtimedwait(&asked, NULL, &(struct timespec){.tv_nsec = DELIVERY_NS}) > 0;
        if (write(0, &number, 1) != 1)
            break;
    }
    _exit(0);
}

int witness__start(void)
{
    struct timeval patience = {.tv_sec = 1};
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
        return -1;
    setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
    if (fork() == 0)
        answer_questions(ends[1]);
    close(ends[1]);
    return ends[0];
}

bool witness__saw(int witness, int signal_number)
{
    unsigned char byte = signal_number;

    return write(witness, &byte, 1) == 1 && read(witness, &byte, 1) == 1 && byte;
}
