/* Persistent and partitioned traffic belongs to the call that starts it. */
#include "expect.h"

#define WORLD MPI_COMM_WORLD

static int out[100], in[4][100];
static int peer;

static void every_mode(void)
{
    static char attached[4096];
    MPI_Request sends[4], receives[4];
    MPI_Status statuses[4];
    void *detached;
    int bytes;

    COUNTED(MPI_Buffer_attach(attached, sizeof(attached)));
    COUNTED(MPI_Send_init(out, 1, MPI_INT, peer, 0, WORLD, &sends[0]));
    COUNTED(MPI_Ssend_init(out, 2, MPI_INT, peer, 1, WORLD, &sends[1]));
    COUNTED(MPI_Rsend_init(out, 4, MPI_INT, peer, 2, WORLD, &sends[2]));
    COUNTED(MPI_Bsend_init(out, 8, MPI_INT, peer, 3, WORLD, &sends[3]));
    for (int i = 0; i < 4; i++)
        COUNTED(MPI_Recv_init(in[i], 100, MPI_INT, MPI_ANY_SOURCE, i, WORLD, &receives[i]));
    for (int round = 0; round < 3; round++) {
        EXPECT(0, 60, MPI_Startall(4, receives));
        COUNTED(MPI_Barrier(WORLD));
        for (int i = 0; i < 4; i++) {
            EXPECT(4 << i, 0, MPI_Start(&sends[i]));
            expect_message(peer, 4 << i);
        }
        COUNTED(MPI_Waitall(4, receives, statuses));
        COUNTED(MPI_Waitall(4, sends, statuses));
    }
    /* These are inactive now, so they receive nothing more. */
    COUNTED(MPI_Waitall(4, receives, statuses));
    for (int i = 0; i < 4; i++) {
        COUNTED(MPI_Request_free(&sends[i]));
        COUNTED(MPI_Request_free(&receives[i]));
    }
    COUNTED(MPI_Buffer_detach(&detached, &bytes));
}

/* A request outlives the handles of the type and communicator that it was made with. */
static void freed_arguments(void)
{
    MPI_Request requests[3];
    MPI_Status statuses[3];
    MPI_Datatype triple;
    MPI_Comm reversed;

    COUNTED(MPI_Comm_split(WORLD, 0, -rank, &reversed));
    COUNTED(MPI_Type_contiguous(3, MPI_INT, &triple));
    COUNTED(MPI_Type_commit(&triple));
    COUNTED(MPI_Recv_init(in, 9, triple, rank, 0, reversed, &requests[0]));
    COUNTED(MPI_Send_init(out, 5, triple, rank, 0, reversed, &requests[1]));
    COUNTED(MPI_Send_init(out, 5, MPI_INT, MPI_PROC_NULL, 0, WORLD, &requests[2]));
    COUNTED(MPI_Type_free(&triple));
    COUNTED(MPI_Comm_free(&reversed));
    EXPECT(60, 60, MPI_Startall(3, requests));
    expect_message(peer, 60);
    COUNTED(MPI_Waitall(3, requests, statuses));
    for (int i = 0; i < 3; i++)
        COUNTED(MPI_Request_free(&requests[i]));
}

static void partitioned(void)
{
#if HAS_MPI_4_CALLS
    MPI_Request request;
    MPI_Status status;

    if (rank == 0)
        COUNTED(MPI_Psend_init(out, 4, 5, MPI_INT, peer, 7, WORLD, MPI_INFO_NULL, &request));
    else
        COUNTED(MPI_Precv_init(in, 4, 5, MPI_INT, peer, 7, WORLD, MPI_INFO_NULL, &request));
    for (int round = 0; round < 2; round++) {
        EXPECT(rank == 0 ? 80 : 0, rank == 1 ? 80 : 0, MPI_Start(&request));
        if (rank == 0) {
            expect_message(peer, 80);
            COUNTED(MPI_Pready(0, request));
            COUNTED(MPI_Pready_range(1, 3, request));
        }
        COUNTED(MPI_Wait(&request, &status));
        REQUIRE(rank == 0 || bytes_in(&status) == 80);
    }
    COUNTED(MPI_Request_free(&request));
#endif
}

int main(void)
{
    start_mpi(2);
    peer = 1 - rank;
    every_mode();
    freed_arguments();
    partitioned();
    return finish_mpi();
}
