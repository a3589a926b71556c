/* Rank 0 sends to rank 1. Every message has a size of its own, by which a test knows its ends. */
#include <mpi.h>
#include <pthread.h>
#include <unistd.h>

#include "mpitrace.h"

#define ROOM 256
#define WORLD MPI_COMM_WORLD

static char out[ROOM], in[3][ROOM];
static int rank;

static void pass(int bytes, int tag, MPI_Comm comm, int source, int wanted_tag, MPI_Status *status)
{
    if (rank == 0)
        MPI_Send(out, bytes, MPI_BYTE, 1, tag, comm);
    else
        MPI_Recv(in[0], ROOM, MPI_BYTE, source, wanted_tag, comm, status);
}

/* Two receives that are completed in the opposite order to their posting. */
static void overtake(int bytes, int tag, int first_source)
{
    MPI_Request requests[2];
    MPI_Status status;

    if (rank == 0) {
        MPI_Send(out, bytes, MPI_BYTE, 1, tag, WORLD);
        MPI_Send(out, bytes + 1, MPI_BYTE, 1, tag, WORLD);
        return;
    }
    MPI_Irecv(in[0], ROOM, MPI_BYTE, first_source, tag, WORLD, &requests[0]);
    MPI_Irecv(in[1], ROOM, MPI_BYTE, 0, tag, WORLD, &requests[1]);
    MPI_Wait(&requests[1], &status);
    MPI_Wait(&requests[0], &status);
}

static void other_forms(void)
{
    MPI_Request request;
    MPI_Message message;
    MPI_Status status;

    MPI_Sendrecv(out, 10 + rank, MPI_BYTE, 1 - rank, 4 + rank, in[0], ROOM, MPI_BYTE, 1 - rank,
                 5 - rank, WORLD, &status);
    if (rank == 0)
        MPI_Send_init(out, 12, MPI_BYTE, 1, 6, WORLD, &request);
    else
        MPI_Recv_init(in[0], ROOM, MPI_BYTE, MPI_ANY_SOURCE, 6, WORLD, &request);
    for (int i = 0; i < 2; i++) {
        MPI_Start(&request);
        MPI_Wait(&request, &status); /* NOLINT(clang-analyzer-optin.mpi.MPI-Checker): started */
    }
    MPI_Request_free(&request);
    if (rank == 0) {
        MPI_Send(out, 13, MPI_BYTE, 1, 7, WORLD);
    } else {
        MPI_Mprobe(0, 7, WORLD, &message, &status);
        MPI_Mrecv(in[0], ROOM, MPI_BYTE, &message, &status);
    }
    pass(14, 7, WORLD, 0, 7, &status);
}

static void doubtful_forms(void)
{
    MPI_Request request;
    MPI_Status status;

    overtake(100, 20, MPI_ANY_SOURCE);
    pass(102, 21, WORLD, MPI_ANY_SOURCE, 21, MPI_STATUS_IGNORE);
    pass(103, 21, WORLD, 0, 21, &status);
    if (rank == 1) {
        MPI_Irecv(in[2], ROOM, MPI_BYTE, 0, 22, WORLD, &request);
        MPI_Cancel(&request);
        MPI_Wait(&request, &status);
    }
    MPI_Barrier(WORLD);
    pass(104, 22, WORLD, 0, 22, &status);
    pass(105, 22, WORLD, 0, 22, &status);
}

static void *in_thread(void *unused)
{
    MPI_Status status;

    pass(15, 1, WORLD, 0, 1, &status);
    return unused;
}

int main(int argc, char **argv)
{
    MPI_Status status;
    MPI_Comm copy;
    pthread_t thread;
    int level;

    MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &level);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_dup(WORLD, &copy);
    MPI_Comm_set_name(copy, "copy");
    pass(1, 1, WORLD, 0, 1, &status);
    mpitrace_region_begin("outer");
    pass(2, 1, copy, 0, 1, &status);
    mpitrace_region_begin("Inner");
    mpitrace_event("\"},<b>\\\033[31m\xff");
    pass(3, 1, WORLD, MPI_ANY_SOURCE, MPI_ANY_TAG, &status);
    mpitrace_region_end();
    mpitrace_region_end();
    overtake(4, 2, 0);
    other_forms();
    doubtful_forms();
    pthread_create(&thread, NULL, in_thread, NULL);
    pthread_join(thread, NULL);
    if (argc > 1)
        sleep(2);
    pass(16, 1, WORLD, 0, 1, &status);
    if (argc > 1)
        sleep(2);
    MPI_Comm_free(&copy);
    mpitrace_region_begin("never left");
    return MPI_Finalize();
}
