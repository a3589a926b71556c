/* Two ranks repeat MPI_Allreduce until a file appears, or else far beyond any overhead budget. */
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int rank, stop = 0;
    MPI_Comm comm;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    printf("%d\n", getpid());
    fflush(stdout);
    /* Each on its own, so that a busy machine does not slow the calls down. */
    for (int i = 0; argc == 1 && i < 3000000; i++)
        MPI_Allreduce(MPI_IN_PLACE, &stop, 1, MPI_INT, MPI_MAX, MPI_COMM_SELF);
    while (argc > 1 && !stop) {
        stop = !access(argv[1], F_OK);
        MPI_Allreduce(MPI_IN_PLACE, &stop, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 1)
        usleep(300000);
    MPI_Barrier(comm);
    return MPI_Finalize();
}
