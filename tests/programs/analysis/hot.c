/* Two ranks repeat MPI_Allreduce until a file appears; then rank 1 is late for a barrier. */
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int rank, stop = 0;
    MPI_Comm comm;
    double began;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    printf("%d\n", getpid());
    fflush(stdout);
    began = MPI_Wtime();
    while (!stop) {
        stop = argc > 1 ? !access(argv[1], F_OK) : MPI_Wtime() > began + 1;
        MPI_Allreduce(MPI_IN_PLACE, &stop, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    }
    if (rank == 1)
        usleep(300000);
    MPI_Barrier(comm);
    return MPI_Finalize();
}
