/* Blocks that are released around a pending buffer, for allocators other than the C library's. */
#define OMPI_SKIP_MPICXX
#include <mpi.h>

#include <cstdlib>

struct cell {
    double values[100];
};

static MPI_Request requests[4];
static int count;

static void post(cell *block)
{
    MPI_Request *request = &requests[count++];

    MPI_Irecv(block->values + 50, 1, MPI_DOUBLE, 0, 0, MPI_COMM_SELF, request); /* posts */
    MPI_Cancel(request);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);

    cell *one = new cell, *many = new cell[2], *plain = static_cast<cell *>(malloc(sizeof(cell)));
    void *volatile neighbour = malloc(sizeof(cell));

    post(one);
    post(many + 1);
    post(plain);
    free(neighbour);
    delete one;    /* buffer_freed */
    delete[] many; /* buffer_freed */
    free(plain);   /* buffer_freed */
    MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
    return MPI_Finalize();
}
