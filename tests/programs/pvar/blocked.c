/* Rank 1 prints its pid and waits for a message, which rank 0 sends once it has read a line. */
#include <mpi.h>
#include <mpitrace.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    MPI_Request request;
    int rank, number = 0;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    mpitrace_region_begin("solve");
    for (int i = 0; i < 3; i++)
        MPI_Barrier(MPI_COMM_WORLD);
    mpitrace_region_end();
    if (rank) {
        MPI_Send(&number, 1, MPI_INT, 0, 6, MPI_COMM_WORLD);
        printf("%d\n", getpid());
        fflush(stdout);
        MPI_Irecv(&number, 1, MPI_INT, 0, 7, MPI_COMM_WORLD, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else {
        MPI_Recv(&number, 1, MPI_INT, 1, 6, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        number = getchar();
        MPI_Send(&number, 1, MPI_INT, 1, 7, MPI_COMM_WORLD);
    }
    MPI_Finalize();
    return 0;
}
