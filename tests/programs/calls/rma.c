/* One-sided calls on two ranks. They are not point-to-point messages, so they have no peers. */
#include "expect.h"

static int out[50], in[50];
static MPI_Win win;
static int peer;

static void active_target(void)
{
    COUNTED(MPI_Win_fence(0, win));
    EXPECT(12, 0, MPI_Put(out, 3, MPI_INT, peer, 0, 3, MPI_INT, win));
    EXPECT(0, 16, MPI_Get(in, 4, MPI_INT, peer, 10, 2, MPI_2INT, win));
    EXPECT(20, 0, MPI_Accumulate(out, 5, MPI_INT, peer, 20, 5, MPI_INT, MPI_SUM, win));
    COUNTED(MPI_Put(out, 3, MPI_INT, MPI_PROC_NULL, 0, 3, MPI_INT, win));
    COUNTED(MPI_Get(in + 10, 3, MPI_INT, MPI_PROC_NULL, 0, 3, MPI_INT, win));
    COUNTED(MPI_Win_fence(MPI_MODE_NOSUCCEED, win));
}

static void atomics(void)
{
    EXPECT(24, 24,
           MPI_Get_accumulate(out, 6, MPI_INT, in, 6, MPI_INT, peer, 0, 6, MPI_INT, MPI_SUM, win));
    EXPECT(0, 28,
           MPI_Get_accumulate(out, 7, MPI_INT, in + 10, 7, MPI_INT, peer, 0, 7, MPI_INT, MPI_NO_OP,
                              win));
    EXPECT(4, 4, MPI_Fetch_and_op(out, in + 20, MPI_INT, peer, 10, MPI_SUM, win));
    EXPECT(0, 4, MPI_Fetch_and_op(NULL, in + 21, MPI_INT, peer, 10, MPI_NO_OP, win));
    EXPECT(8, 4, MPI_Compare_and_swap(out, out + 1, in + 22, MPI_INT, peer, 11, win));
    COUNTED(MPI_Win_flush(peer, win));
}

static void with_requests(void)
{
    MPI_Request requests[4];

    EXPECT(8, 0, MPI_Rput(out, 2, MPI_INT, peer, 0, 2, MPI_INT, win, &requests[0]));
    EXPECT(0, 12, MPI_Rget(in, 3, MPI_INT, peer, 10, 3, MPI_INT, win, &requests[1]));
    EXPECT(16, 0,
           MPI_Raccumulate(out, 4, MPI_INT, peer, 20, 4, MPI_INT, MPI_SUM, win, &requests[2]));
    EXPECT(20, 20,
           MPI_Rget_accumulate(out, 5, MPI_INT, in + 10, 5, MPI_INT, peer, 30, 5, MPI_INT, MPI_SUM,
                               win, &requests[3]));
    for (int i = 0; i < 4; i++)
        COUNTED(MPI_Wait(&requests[i], MPI_STATUS_IGNORE));
}

int main(void)
{
    int *base;

    start_mpi(2);
    peer = 1 - rank;
    COUNTED(MPI_Win_allocate(400, 4, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &win));
    active_target();
    COUNTED(MPI_Win_lock(MPI_LOCK_SHARED, peer, 0, win));
    atomics();
    with_requests();
    COUNTED(MPI_Win_unlock(peer, win));
    COUNTED(MPI_Win_free(&win));
    return finish_mpi();
}
