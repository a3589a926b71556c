/* Two threads of rank 0 wait side by side, again and again. It prints for how long either did. */
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "inside_clock.h"

#define ROUNDS 25

static void *receive(void *tag)
{
    for (int round = 0; round < ROUNDS; round++) {
        usleep(10000);
        count_in(1);
        MPI_Recv(NULL, 0, MPI_INT, 1, *(int *)tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        count_in(-1);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    int provided, rank, tags[] = {0, 1};
    pthread_t other;

    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int message = 0; rank == 1 && message < 2 * ROUNDS; message++) {
        if (message % 2 == 0)
            usleep(30000);
        MPI_Send(NULL, 0, MPI_INT, 0, message % 2, MPI_COMM_WORLD);
    }
    if (rank == 0) {
        pthread_create(&other, NULL, receive, &tags[1]);
        receive(&tags[0]);
        pthread_join(other, NULL);
        printf("%ld\n", inside_ns);
    }
    return MPI_Finalize();
}
