/* A profiler of the usual kind, to be preloaded. */
#include <mpi.h>
#include <stdio.h>

static int barriers;

int MPI_Barrier(MPI_Comm comm)
{
    int error = PMPI_Barrier(comm);

    barriers++;
    return error;
}

int MPI_Finalize(void)
{
    printf("the tool saw %d barriers\n", barriers);
    return PMPI_Finalize();
}
