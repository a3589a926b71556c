/* Two bugs that MPI lets pass: a datatype is never freed, and a halo is read too early. */
#include <mpi.h>

#define CELLS 1000

static double edge[CELLS], halo[CELLS];

static double exchange(int partner)
{
    MPI_Datatype row;
    MPI_Request request;

    MPI_Type_contiguous(CELLS, MPI_DOUBLE, &row);
    MPI_Type_commit(&row);
    MPI_Irecv(halo, 1, row, partner, 0, MPI_COMM_WORLD, &request);
    MPI_Send(edge, 1, row, partner, 0, MPI_COMM_WORLD);

    double middle = halo[CELLS / 2];

    MPI_Wait(&request, MPI_STATUS_IGNORE);
    return middle;
}

int main(int argc, char **argv)
{
    int rank, size;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int step = 0; step < 5; step++)
        edge[step] = exchange(size - 1 - rank);
    return MPI_Finalize();
}
