/* Sends itself as many messages as its argument says, each with a size that tells it from others.
 */
#include <mpi.h>
#include <stdlib.h>

#define SIZES 251

int main(int argc, char **argv)
{
    static char out[SIZES], in[SIZES];
    long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
    MPI_Request request;
    MPI_Status status;

    MPI_Init(&argc, &argv);
    for (long round = 0; round < rounds; round++) {
        MPI_Irecv(in, SIZES, MPI_BYTE, 0, 0, MPI_COMM_WORLD, &request);
        MPI_Send(out, (int)(round % SIZES), MPI_BYTE, 0, 0, MPI_COMM_WORLD);
        MPI_Wait(&request, &status);
    }
    return MPI_Finalize();
}
