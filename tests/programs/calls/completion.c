/* Each Wait and Test form credits what arrived, once, to the MPI_Irecv that posted it. */
#include "expect.h"

#define SLOTS 7

static MPI_Request requests[SLOTS];
static MPI_Status statuses[SLOTS];
static int indices[SLOTS];

/* Null requests lie between the active ones, and every message has a size of its own. */
static void post_receives(void)
{
    static char out[4096], in[SLOTS][4096];
    static int bytes;
    const int peer = 1 - rank;

    for (int slot = 0; slot < SLOTS; slot++)
        requests[slot] = MPI_REQUEST_NULL;
    for (int slot = 0; slot < SLOTS; slot += 2)
        EXPECT(0, bytes + slot,
               MPI_Irecv(in[slot], 4096, MPI_CHAR, peer, slot, MPI_COMM_WORLD, &requests[slot]));
    for (int slot = SLOTS - 1; slot >= 0; slot -= 2) {
        EXPECT(bytes + slot, 0, MPI_Send(out, bytes + slot, MPI_CHAR, peer, slot, MPI_COMM_WORLD));
        expect_message(peer, bytes + slot);
    }
    bytes += 101;
}

static void wait_forms(void)
{
    int index, count;

    post_receives();
    for (int slot = 0; slot < SLOTS; slot++)
        COUNTED(MPI_Wait(&requests[slot], statuses));
    post_receives();
    COUNTED(MPI_Waitall(SLOTS, requests, statuses));
    post_receives();
    do
        COUNTED(MPI_Waitany(SLOTS, requests, &index, statuses));
    while (index != MPI_UNDEFINED);
    post_receives();
    do
        COUNTED(MPI_Waitsome(SLOTS, requests, &count, indices, statuses));
    while (count != MPI_UNDEFINED);
}

static void test_forms(void)
{
    post_receives();
    for (int slot = 0; slot < SLOTS; slot++)
        for (int done = 0; !done; pause_polling())
            COUNTED(MPI_Test(&requests[slot], &done, statuses));
    post_receives();
    for (int done = 0; !done; pause_polling())
        COUNTED(MPI_Testall(SLOTS, requests, &done, statuses));
    post_receives();
    for (int done = 0, index = 0; !done || index != MPI_UNDEFINED; pause_polling())
        COUNTED(MPI_Testany(SLOTS, requests, &index, &done, statuses));
    post_receives();
    for (int count = 0; count != MPI_UNDEFINED; pause_polling())
        COUNTED(MPI_Testsome(SLOTS, requests, &count, indices, statuses));
}

static void peek_then_wait(void)
{
    post_receives();
    for (int done = 0; !done; pause_polling())
        COUNTED(MPI_Request_get_status(requests[2], &done, statuses));
    COUNTED(MPI_Waitall(SLOTS, requests, statuses));
}

int main(void)
{
    start_mpi(2);
    wait_forms();
    test_forms();
    peek_then_wait();
    return finish_mpi();
}
