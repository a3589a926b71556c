/* Rank 1 waits for a message that never comes, while rank 0 ends as the argument says. */
#include <mpi.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "life.h"

int main(int argc, char **argv)
{
    const char *how = argv[1];
    MPI_Request request;
    int rank, value;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Barrier(MPI_COMM_WORLD);
    announce_ready(rank);
    if (rank == 1)
        MPI_Recv(&value, 1, MPI_INT, 0, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* blocked */
    await_file("ready.1");
    usleep(200000);
    if (!strcmp(how, "exit"))
        exit(3);
    if (!strcmp(how, "abort"))
        MPI_Abort(MPI_COMM_WORLD, 4);
    if (!strcmp(how, "hang")) {
        MPI_Irecv(&value, 1, MPI_INT, 1, 9, MPI_COMM_WORLD, &request);
        announce_ready(2);
        MPI_Wait(&request, MPI_STATUS_IGNORE); /* waiting */
    }
    return raise((int)strtol(how, NULL, 10));
}
