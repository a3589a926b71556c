/* From probes alone, an ignored status hides what arrived, for that function alone. */
#include "expect.h"

#define WORLD MPI_COMM_WORLD

static int out[100], in[2][100];
static int peer;

static void send_12_bytes(int times)
{
    for (int i = 0; i < times; i++) {
        EXPECT(12, 0, MPI_Send(out, 3, MPI_INT, peer, 0, WORLD));
        expect_message(peer, 12);
    }
}

static void blocking(void)
{
    MPI_Status status;

    send_12_bytes(2);
    EXPECT(0, 12, MPI_Recv(in, 100, MPI_INT, peer, 0, WORLD, &status));
    EXPECT_IGNORED(0, 12, 200, MPI_Recv(in, 50, MPI_INT, peer, 0, WORLD, MPI_STATUS_IGNORE));

    /* Nothing fits in an empty buffer, so nothing is hidden. */
    COUNTED(
        MPI_Sendrecv(out, 0, MPI_INT, peer, 1, in, 0, MPI_INT, peer, 1, WORLD, MPI_STATUS_IGNORE));
    expect_message(peer, 0);
}

static void nonblocking(void)
{
    MPI_Request requests[2];
    MPI_Status status;

    send_12_bytes(4);
    EXPECT(0, 12, MPI_Irecv(in, 100, MPI_INT, peer, 0, WORLD, requests));
    COUNTED(MPI_Wait(requests, &status));
    EXPECT_IGNORED(0, 12, 28, MPI_Irecv(in, 7, MPI_INT, peer, 0, WORLD, requests));
    COUNTED(MPI_Wait(requests, MPI_STATUS_IGNORE));
    for (int i = 0; i < 2; i++)
        EXPECT_IGNORED(0, 12, 400, MPI_Irecv(in[i], 100, MPI_INT, peer, 0, WORLD, &requests[i]));
    COUNTED(MPI_Waitall(2, requests, MPI_STATUSES_IGNORE));
}

static void persistent(void)
{
    MPI_Request request;

    send_12_bytes(1);
    COUNTED(MPI_Recv_init(in, 11, MPI_INT, peer, 0, WORLD, &request));
    EXPECT_IGNORED(0, 12, 44, MPI_Start(&request));
    COUNTED(MPI_Wait(&request, MPI_STATUS_IGNORE));
    COUNTED(MPI_Request_free(&request));
}

static void nonblocking_exchange(void)
{
#ifndef OPEN_MPI
#undef EXPECT_IGNORED
#define EXPECT_IGNORED(sent, received, capacity, call) EXPECT_UNSEEN(sent, 0, capacity, call)
#endif
#if HAS_MPI_4_CALLS
    MPI_Request request;

    EXPECT_IGNORED(
        8, 8, 20,
        MPI_Isendrecv(out, 2, MPI_INT, peer, 2, in, 5, MPI_INT, peer, 2, WORLD, &request));
    expect_message(peer, 8);
    COUNTED(MPI_Wait(&request, MPI_STATUS_IGNORE));
#endif
#if MPI_VERSION >= 4
    /* MPICH hands out a status here, but that of an earlier request. */
    MPI_Status stale;

    EXPECT_UNSEEN(
        12, 0, 20,
        MPI_Isendrecv(out, 3, MPI_INT, peer, 3, in, 5, MPI_INT, peer, 3, WORLD, &request));
    expect_message(peer, 12);
    COUNTED(MPI_Wait(&request, &stale));
    EXPECT_UNSEEN(16, 0, 16,
                  MPI_Isendrecv_replace(in, 4, MPI_INT, peer, 4, peer, 4, WORLD, &request));
    expect_message(peer, 16);
    COUNTED(MPI_Waitall(1, &request, &stale));
#endif
}

int main(void)
{
    start_mpi(2);
    peer = 1 - rank;
    blocking();
    nonblocking();
    persistent();
    nonblocking_exchange();
    return finish_mpi();
}
