/*
 * Ranks 0 and 1 hang in collectives that do not match, in the way that the argument names. With
 * "slow", rank 0 waits for one that rank 1 is still reducing in, and for one that it has done.
 */
#include <mpi.h>
#include <string.h>

#include "life.h"

#if defined(OPEN_MPI) && OMPI_MAJOR_VERSION < 5
#include <mpi-ext.h>
#define MPI_Allreduce_init MPIX_Allreduce_init
#elif defined(MPICH) && MPI_VERSION < 4
#define MPI_Allreduce_init(...) (void)0 /* MPICH 3 has none */
#endif

#define WORLD MPI_COMM_WORLD

static int rank, word, sum;
static MPI_Status statuses[2];

static void add_slowly(void *in, void *out, int *count, MPI_Datatype *type)
{
    (void)in, (void)out, (void)count, (void)type;
    await_file("end");
}

/* Rank 0 has done its part, and waits for the result that the root is working out. */
static void reduce_slowly(void)
{
    MPI_Request requests[2];
    MPI_Op operation;

    MPI_Op_create(add_slowly, 1, &operation);
    MPI_Ibarrier(WORLD, &requests[0]);
    if (rank == 0)
        MPI_Wait(&requests[0], statuses);
    MPI_Ireduce(&word, &sum, 1, MPI_INT, operation, 1, WORLD, &requests[1]);
    MPI_Waitall(2, requests, statuses);
    MPI_Barrier(WORLD);
}

int main(int argc, char **argv)
{
    const char *how = argv[1];
    MPI_Request request;
    MPI_Comm copy;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_dup(WORLD, &copy);
    MPI_Comm_set_name(copy, "copy");
    MPI_Allreduce_init(&word, &sum, 1, MPI_INT, MPI_SUM, copy, MPI_INFO_NULL, &request);
    announce_ready(rank);
    if (!strcmp(how, "slow"))
        reduce_slowly();
    if (!strcmp(how, "roots"))
        MPI_Reduce(&word, &sum, 1, MPI_INT, MPI_SUM, rank, WORLD); /* each its own root */
    if (!strcmp(how, "barrier") && rank == 1)
        MPI_Barrier(WORLD); /* barrier */
    if (!strcmp(how, "barrier") && rank == 0)
        MPI_Ibcast(&word, 1, MPI_INT, 1, WORLD, &request); /* broadcast */
    if (!strcmp(how, "finalize") && rank == 0)
        MPI_Start(&request); /* started */
    if (rank == 0 && strcmp(how, "slow") != 0)
        MPI_Wait(&request, statuses);
    return MPI_Finalize();
}
