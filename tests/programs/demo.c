/* A ring exchange in which rank 1 has twice the work, so that the others wait for it. */
#include <mpi.h>
#include <stdio.h>

#define STEPS 200
#define CELLS 4096

static void compute(double seconds)
{
    double until = MPI_Wtime() + seconds;

    while (MPI_Wtime() < until)
        continue;
}

int main(int argc, char **argv)
{
    static double edge[CELLS], halo[CELLS];
    double residual = 0, own = 1;
    int rank, size;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int step = 0; step < STEPS; step++) {
        MPI_Request request;
        MPI_Status status;

        MPI_Irecv(halo, CELLS, MPI_DOUBLE, (rank + size - 1) % size, 0, MPI_COMM_WORLD, &request);
        MPI_Send(edge, CELLS, MPI_DOUBLE, (rank + 1) % size, 0, MPI_COMM_WORLD);
        MPI_Wait(&request, &status);
        compute(rank == 1 ? 0.004 : 0.002);
        MPI_Allreduce(&own, &residual, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }
    if (rank == 0)
        printf("demo: %d steps on %d ranks\n", STEPS, size);
    return MPI_Finalize();
}
