/* Three ranks, of which a known one is late by DELAY_US in each step. */
#include <mpi.h>
#include <unistd.h>

#define DELAY_US 300000

static int rank, value, result;

static void delay_rank(int late, MPI_Comm in_step)
{
    MPI_Barrier(in_step);
    if (rank == late)
        usleep(DELAY_US);
}

static void collectives(MPI_Comm in_step, MPI_Comm reversed)
{
    delay_rank(2, in_step);
    MPI_Allreduce(&value, &result, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    /* Rank 0 is the last of this communicator, and must go by its world rank. */
    delay_rank(0, in_step);
    MPI_Barrier(reversed);
    /* The root leaves before its late receiver comes: nobody waits. */
    delay_rank(2, in_step);
    MPI_Bcast(&value, 1, MPI_INT, 0, MPI_COMM_WORLD);
    /* Both receivers wait for a late root. */
    delay_rank(1, in_step);
    MPI_Bcast(&value, 1, MPI_INT, 1, reversed);
    /* The others run too far ahead for the late rank's calls to be matched. */
    delay_rank(2, in_step);
    for (int i = 0; i < 20; i++)
        MPI_Bcast(&value, 1, MPI_INT, 0, in_step);
}

static void messages(MPI_Comm in_step, MPI_Comm reversed)
{
    MPI_Request requests[3] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL, MPI_REQUEST_NULL};
    MPI_Status statuses[3];

    delay_rank(2, in_step);
    if (rank == 0) {
        MPI_Irecv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, reversed, requests); /* wildcard */
        MPI_Wait(requests, statuses);
    } else if (rank == 1) {
        MPI_Recv(&value, 1, MPI_INT, 2, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* blocking */
    } else {
        MPI_Send(&value, 1, MPI_INT, 2, 0, reversed);
        MPI_Send(&value, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
    }
    delay_rank(1, in_step);
    if (rank == 0) {
        MPI_Irecv(&value, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, &requests[0]);  /* first of two */
        MPI_Irecv(&result, 1, MPI_INT, 2, 0, MPI_COMM_WORLD, &requests[2]); /* second of two */
        MPI_Waitall(3, requests, statuses);
    } else {
        MPI_Send(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
    }
}

int main(int argc, char **argv)
{
    MPI_Comm in_step, reversed;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_dup(MPI_COMM_WORLD, &in_step);
    MPI_Comm_set_name(in_step, "in step");
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed); /* reversed */
    collectives(in_step, reversed);
    messages(in_step, reversed);
    MPI_Comm_free(&reversed);
    MPI_Comm_free(&in_step);
    return MPI_Finalize();
}
