/*
 * Threads that spend 0.3 of 0.6 s in MPI: in "turns", "together", or one alone beside a "progress"
 * thread. Prints the nanoseconds in which any but a progress thread was in MPI, by its own clock.
 */
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "inside_clock.h"

#define THREADS 3
#define STAY_US 100000

static void stay(MPI_Comm *comm, int *error, ...) // NOLINT(readability-non-const-parameter)
{
    (void)comm, (void)error;
    usleep(STAY_US);
}

static void *visit(void *unused)
{
    count_in(1);
    MPI_Comm_call_errhandler(MPI_COMM_WORLD, MPI_ERR_OTHER);
    count_in(-1);
    return unused;
}

static void *make_progress(void *unused)
{
    MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
    return unused;
}

int main(int argc, char **argv)
{
    int provided, at_once = strcmp(argv[1], "together") ? 1 : THREADS;
    pthread_t threads[THREADS], progress = 0;
    MPI_Errhandler handler;

    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    MPI_Comm_create_errhandler(stay, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    if (!strcmp(argv[1], "progress"))
        pthread_create(&progress, NULL, make_progress, NULL);
    for (int round = 0; round < 3; round++) {
        usleep(STAY_US);
        for (int i = 0; i < at_once; i++)
            pthread_create(&threads[i], NULL, visit, NULL);
        for (int i = 0; i < at_once; i++)
            pthread_join(threads[i], NULL);
    }
    if (progress) {
        MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_SELF);
        pthread_join(progress, NULL);
    }
    printf("%ld\n", inside_ns);
    return MPI_Finalize();
}
