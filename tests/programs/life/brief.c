/* Makes as many barriers as its argument says, and as little else as it can. */
#include <mpi.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    int started, rank;

    MPI_Initialized(&started);
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (long round = strtol(argv[1], NULL, 10); round > 0; round--)
        MPI_Barrier(MPI_COMM_WORLD); /* barrier */
    MPI_Bcast(&started, 1, MPI_INT, 0, MPI_COMM_WORLD);
    return MPI_Finalize();
}
