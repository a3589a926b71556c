/* One thread is nearly always inside MPI_Recv, while the other polls. Prints how many receives. */
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>

static void *receive(void *count)
{
    MPI_Status status;

    for (int more = 1; more; ++*(int *)count)
        MPI_Recv(&more, 1, MPI_INT, 0, 0, MPI_COMM_SELF, &status);
    return NULL;
}

int main(int argc, char **argv)
{
    int provided, arrived, receives = 0;
    pthread_t receiver;

    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    pthread_create(&receiver, NULL, receive, &receives);
    for (int more = 40; more-- > 0;) {
        for (double until = MPI_Wtime() + 0.03; MPI_Wtime() < until;)
            MPI_Iprobe(0, 1, MPI_COMM_WORLD, &arrived, MPI_STATUS_IGNORE);
        MPI_Send(&more, 1, MPI_INT, 0, 0, MPI_COMM_SELF);
    }
    pthread_join(receiver, NULL);
    printf("%d\n", receives);
    return MPI_Finalize();
}
