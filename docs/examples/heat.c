/* Heat in a rod that the ranks share. `heat N` sums it up every N steps; the default is 10. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#define CELLS 400000
#define STEPS 2000

static void exchange(double *rod, int cells, int left, int right)
{
    MPI_Sendrecv(&rod[1], 1, MPI_DOUBLE, left, 0, &rod[cells + 1], 1, MPI_DOUBLE, right, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Sendrecv(&rod[cells], 1, MPI_DOUBLE, right, 0, &rod[0], 1, MPI_DOUBLE, left, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static double diffuse(const double *rod, double *next, int cells)
{
    double heat = 0;

    for (int i = 1; i <= cells; i++)
        heat += next[i] = (rod[i - 1] + rod[i] + rod[i + 1]) / 3;
    return heat;
}

int main(int argc, char **argv)
{
    static double rods[2][CELLS + 2];
    int period = argc > 1 ? atoi(argv[1]) : 10, rank, size;
    double total = 0;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);

    int cells = CELLS / size;
    int left = rank > 0 ? rank - 1 : MPI_PROC_NULL;
    int right = rank < size - 1 ? rank + 1 : MPI_PROC_NULL;

    for (int i = 1; i <= cells; i++)
        rods[0][i] = 1;
    for (int step = 1; step <= STEPS; step++) {
        exchange(rods[(step - 1) % 2], cells, left, right);

        double heat = diffuse(rods[(step - 1) % 2], rods[step % 2], cells);

        if (period > 0 && step % period == 0)
            MPI_Allreduce(&heat, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }
    if (rank == 0)
        printf("heat: %.0f\n", total);
    return MPI_Finalize();
}
