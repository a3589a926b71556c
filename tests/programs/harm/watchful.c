/*
 * Starts a child that loads MPI late, from the library that is its argument, while another thread
 * waits. Both count whatever a stop or a signal would show them. It is not linked with MPI.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/wait.h>
#include <unistd.h>

#define MPICH_COMM_WORLD 0x44000000

static volatile sig_atomic_t disturbances;

static void count_signal(int number)
{
    (void)number;
    disturbances++;
}

/* A stop and its SIGCONT fail this call, even with no handler. */
static void *wait_for_nothing(void *unused)
{
    struct epoll_event event;
    int nothing = epoll_create1(0);

    while (epoll_wait(nothing, &event, 1, -1) < 0)
        disturbances++;
    return unused;
}

static int be_a_rank(const char *path)
{
    pthread_t waiter;
    void *library;

    signal(SIGCONT, count_signal);
    pthread_create(&waiter, NULL, wait_for_nothing, NULL);
    usleep(50000);
    library = dlopen(path, RTLD_NOW);
    ((int (*)(int *, char ***))dlsym(library, "MPI_Init"))(NULL, NULL);
    ((int (*)(int))dlsym(library, "MPI_Barrier"))(MPICH_COMM_WORLD);
    ((int (*)(void))dlsym(library, "MPI_Finalize"))();
    return disturbances;
}

int main(int argc, char **argv)
{
    pid_t child = fork();
    int status = 0;

    if (!child)
        exit(be_a_rank(argv[argc - 1]));
    while (waitpid(child, &status, WUNTRACED | WCONTINUED) > 0 && !WIFEXITED(status))
        disturbances++;
    printf("%d disturbances\n", disturbances + WEXITSTATUS(status));
    return 0;
}
