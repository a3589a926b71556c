/*
 * Three phases of 0.6 s for two ranks. In the first, rank 0 waits in one receive. In the second,
 * each holds a communicator and 64 MiB, and rank 0 sends 10 messages. In the third, both rest.
 */
#include <mpi.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define HELD_BYTES (64 << 20)

static void sleep_until(double start, double seconds)
{
    double left = start + seconds - MPI_Wtime();

    if (left > 0)
        usleep((useconds_t)(left * 1e6));
}

int main(int argc, char **argv)
{
    static char message[1000];
    MPI_Request request;
    MPI_Status status;
    MPI_Comm copy;
    int rank;

    MPI_Init(&argc, &argv);

    double start = MPI_Wtime();

    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0) {
        MPI_Recv(message, 4, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &status);
    } else {
        /* Open at the end of many epochs, and yet its size is never unknown. */
        MPI_Irecv(message, 500, MPI_BYTE, 0, 1, MPI_COMM_WORLD, &request);
        sleep_until(start, 0.6);
        MPI_Ssend(message + 500, 4, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
    }
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);

    char *volatile held = malloc(HELD_BYTES);

    explicit_bzero(held, HELD_BYTES);
    sleep_until(start, 0.9);
    if (rank == 0)
        MPI_Ssend(message, 100, MPI_BYTE, 1, 1, MPI_COMM_WORLD);
    else
        MPI_Wait(&request, &status);
    for (int i = 0; i < 10; i++) {
        if (rank == 0)
            MPI_Send(message, 1000, MPI_BYTE, 1, 0, copy);
        else
            MPI_Recv(message, 1000, MPI_BYTE, 0, 0, copy, &status);
    }
    sleep_until(start, 1.2);
    MPI_Comm_free(&copy);
    free(held);
    sleep_until(start, 1.8);
    MPI_Finalize();
    return 0;
}
