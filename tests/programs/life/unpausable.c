/* Things that a kernel whose probes cannot wait must not spoil. */
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <unistd.h>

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

/* Shared memory keeps its contents when it is taken out of the page table. */
static void wait_on_an_absent_page(void)
{
    MPI_Request *request =
        mmap(NULL, sizeof(*request), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    int sent = 1, received;

    MPI_Irecv(&received, 1, MPI_INT, 0, 0, MPI_COMM_SELF, request);
    MPI_Send(&sent, 1, MPI_INT, 0, 0, MPI_COMM_SELF);
    madvise(request, sizeof(*request), MADV_DONTNEED);
    MPI_Wait(request, &(MPI_Status){0});
}

int main(int argc, char **argv)
{
    pthread_t waiter;
    int provided;

    if (!strcmp(argv[1], "handler"))
        signal(SIGCONT, count_signal);
    if (!strcmp(argv[1], "thread"))
        pthread_create(&waiter, NULL, wait_for_nothing, NULL);
    usleep(100000);
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Barrier(MPI_COMM_SELF);
    if (!strcmp(argv[1], "page"))
        wait_on_an_absent_page();
    MPI_Finalize();
    printf("%d disturbances\n", disturbances);
    return 0;
}
