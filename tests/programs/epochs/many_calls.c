/* Makes 8 kinds of call now and then, and otherwise sleeps, until a file named stop appears. */
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int in = 0, out = 0;
    MPI_Request request;

    MPI_Init(&argc, &argv);
    puts("started");
    fflush(stdout);
    while (access("stop", F_OK) != 0) {
        MPI_Irecv(&in, 1, MPI_INT, 0, 0, MPI_COMM_SELF, &request);
        MPI_Send(&out, 1, MPI_INT, 0, 0, MPI_COMM_SELF);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        MPI_Barrier(MPI_COMM_SELF);
        MPI_Bcast(&out, 1, MPI_INT, 0, MPI_COMM_SELF);
        MPI_Allreduce(&out, &in, 1, MPI_INT, MPI_SUM, MPI_COMM_SELF);
        MPI_Allgather(&out, 1, MPI_INT, &in, 1, MPI_INT, MPI_COMM_SELF);
        MPI_Scan(&out, &in, 1, MPI_INT, MPI_SUM, MPI_COMM_SELF);
        usleep(100000);
    }
    MPI_Finalize();
    return 0;
}
