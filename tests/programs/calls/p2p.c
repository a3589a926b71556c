/* Every send mode and probe on two ranks, always with a status and a buffer that is too large. */
#include "expect.h"

#define WORLD MPI_COMM_WORLD
#define CAPACITY 100000

static int out[CAPACITY], in[CAPACITY];
static int peer;
static MPI_Status status;

/* The receive is posted before the barrier, as the ready mode demands. */
static MPI_Request prepare_for(int count)
{
    MPI_Request request;

    EXPECT(0, 4 * count, MPI_Irecv(in, CAPACITY, MPI_INT, peer, 0, WORLD, &request));
    COUNTED(MPI_Barrier(WORLD));
    expect_message(peer, 4 * count);
    return request;
}

static void complete(MPI_Request *request)
{
    COUNTED(MPI_Wait(request, &status));
}

#define BOTH_FORMS(blocking, nonblocking, count)                                                   \
    do {                                                                                           \
        MPI_Request send, receive = prepare_for(count);                                            \
        EXPECT(4 * (count), 0, blocking(out, count, MPI_INT, peer, 0, WORLD));                     \
        complete(&receive);                                                                        \
        receive = prepare_for((count) + 1);                                                        \
        EXPECT(4 * (count) + 4, 0, nonblocking(out, (count) + 1, MPI_INT, peer, 0, WORLD, &send)); \
        complete(&receive);                                                                        \
        complete(&send);                                                                           \
    } while (0)

static void send_modes(void)
{
    static char attached[4096];
    void *detached;
    int bytes;

    BOTH_FORMS(MPI_Send, MPI_Isend, 0);
    BOTH_FORMS(MPI_Send, MPI_Isend, 70001);
    BOTH_FORMS(MPI_Ssend, MPI_Issend, 5);
    BOTH_FORMS(MPI_Rsend, MPI_Irsend, 7);
    COUNTED(MPI_Buffer_attach(attached, sizeof(attached)));
    BOTH_FORMS(MPI_Bsend, MPI_Ibsend, 11);
    COUNTED(MPI_Buffer_detach(&detached, &bytes));
}

static void send_and_receive(void)
{
    EXPECT(4 * (3 + rank), 4 * (3 + peer),
           MPI_Sendrecv(out, 3 + rank, MPI_INT, peer, 1, in, 50, MPI_INT, MPI_ANY_SOURCE, 1, WORLD,
                        &status));
    expect_message(peer, 4 * (3 + rank));
    EXPECT(8000, 8000,
           MPI_Sendrecv_replace(in, 1000, MPI_DOUBLE, peer, 2, peer, 2, WORLD, &status));
    expect_message(peer, 8000);
    EXPECT(2, 2, MPI_Sendrecv(out, 2, MPI_CHAR, rank, 3, in, 9, MPI_CHAR, rank, 3, WORLD, &status));
    expect_message(rank, 2);
}

static void send_probed_messages(void)
{
    for (int tag = 1; tag <= 4; tag++) {
        EXPECT(40 * tag, 0, MPI_Send(out, 10 * tag, MPI_INT, peer, tag, WORLD));
        expect_message(peer, 40 * tag);
    }
}

static void receive_probed_messages(void)
{
    MPI_Message message;
    MPI_Request request;

    COUNTED(MPI_Probe(MPI_ANY_SOURCE, 1, WORLD, &status));
    EXPECT(0, 40, MPI_Recv(in, CAPACITY, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status));
    for (int found = 0; !found; pause_polling())
        COUNTED(MPI_Iprobe(peer, 2, WORLD, &found, &status));
    EXPECT(0, 80, MPI_Recv(in, CAPACITY, MPI_INT, peer, 2, WORLD, &status));
    COUNTED(MPI_Mprobe(peer, 3, WORLD, &message, &status));
    EXPECT(0, 120, MPI_Mrecv(in, CAPACITY, MPI_INT, &message, &status));
    for (int found = 0; !found; pause_polling())
        COUNTED(MPI_Improbe(peer, 4, WORLD, &found, &message, &status));
    EXPECT(0, 160, MPI_Imrecv(in, CAPACITY, MPI_INT, &message, &request));
    complete(&request);
}

/* What arrives from MPI_PROC_NULL is known without a status. */
static void null_process(void)
{
    const int nobody = MPI_PROC_NULL;
    MPI_Request requests[2];
    MPI_Status statuses[2];
    MPI_Message message;

    COUNTED(MPI_Send(out, 9, MPI_INT, nobody, 0, WORLD));
    COUNTED(MPI_Recv(in, 9, MPI_INT, nobody, 0, WORLD, &status));
    COUNTED(MPI_Recv(in, 9, MPI_INT, nobody, 0, WORLD, MPI_STATUS_IGNORE));
    COUNTED(MPI_Isend(out, 9, MPI_INT, nobody, 0, WORLD, &requests[0]));
    COUNTED(MPI_Irecv(in, 9, MPI_INT, nobody, 0, WORLD, &requests[1]));
    COUNTED(MPI_Waitall(2, requests, statuses));
    COUNTED(MPI_Mprobe(nobody, 0, WORLD, &message, &status));
    COUNTED(MPI_Mrecv(in, 9, MPI_INT, &message, &status));

    /* Open MPI passes this one on to MPI_Sendrecv, which must not be counted. */
    EXPECT(rank == 0 ? 36 : 0, rank == 1 ? 36 : 0,
           MPI_Sendrecv_replace(in, 9, MPI_INT, rank == 0 ? 1 : nobody, 5, rank == 1 ? 0 : nobody,
                                5, WORLD, &status));
    if (rank == 0)
        expect_message(1, 36);
}

static void cancelled_receive(void)
{
    MPI_Request request;
    int cancelled;

    COUNTED(MPI_Irecv(in, 77, MPI_INT, peer, 99, WORLD, &request));
    COUNTED(MPI_Cancel(&request));
    complete(&request);
    MPI_Test_cancelled(&status, &cancelled);
    REQUIRE(cancelled);
}

static void failed_calls(void)
{
    MPI_Request request;

    COUNTED(MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN));
    FAILING(MPI_Send(out, 9, MPI_INT, 1000, 0, WORLD));
    FAILING(MPI_Send(out, 9, MPI_INT, peer, -7, WORLD));
    FAILING(MPI_Isend(out, -9, MPI_INT, peer, 0, WORLD, &request));
    FAILING(MPI_Recv(in, 9, MPI_INT, 1000, 0, WORLD, MPI_STATUS_IGNORE));
    FAILING(MPI_Bcast(in, 9, MPI_INT, 1000, WORLD));
}

int main(void)
{
    start_mpi(2);
    peer = 1 - rank;
    send_modes();
    send_and_receive();
    if (rank == 0)
        send_probed_messages();
    else
        receive_probed_messages();
    null_process();
    cancelled_receive();
    failed_calls();
    return finish_mpi();
}
