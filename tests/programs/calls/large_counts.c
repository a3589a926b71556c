/* The large-count forms other than collectives, and counts that need more than 32 bits. */
#include "expect.h"

#if MPI_VERSION >= 4
#define WORLD MPI_COMM_WORLD
#define HUGE_COUNT 5000000003L

static int out[100], in[100];
static MPI_Status status;

static void point_to_point(int peer)
{
    MPI_Request request;

    EXPECT(0, 12, MPI_Irecv_c(in, 100, MPI_INT, peer, 0, WORLD, &request));
    EXPECT(12, 0, MPI_Send_c(out, 3, MPI_INT, peer, 0, WORLD));
    expect_message(peer, 12);
    COUNTED(MPI_Wait(&request, &status));
    EXPECT(16, 16,
           MPI_Sendrecv_c(out, 4, MPI_INT, peer, 0, in, 9, MPI_INT, peer, 0, WORLD, &status));
    expect_message(peer, 16);
    COUNTED(MPI_Send_init_c(out, 5, MPI_INT, peer, 0, WORLD, &request));
    EXPECT(20, 0, MPI_Start(&request));
    expect_message(peer, 20);
    EXPECT_IGNORED(0, 20, 400, MPI_Recv_c(in, 100, MPI_INT, peer, 0, WORLD, MPI_STATUS_IGNORE));
    COUNTED(MPI_Wait(&request, &status));
    COUNTED(MPI_Request_free(&request));
}

static void one_sided_and_file(int peer)
{
    MPI_File file;
    MPI_Win win;
    int *base;

    COUNTED(MPI_Win_allocate_c(400, 4, MPI_INFO_NULL, WORLD, &base, &win));
    COUNTED(MPI_Win_fence(0, win));
    EXPECT(24, 0, MPI_Put_c(out, 6, MPI_INT, peer, 0, 6, MPI_INT, win));
    EXPECT(0, 28, MPI_Get_c(in, 7, MPI_INT, peer, 50, 7, MPI_INT, win));
    COUNTED(MPI_Win_fence(0, win));
    COUNTED(MPI_Win_free(&win));

    COUNTED(MPI_File_open(WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file));
    EXPECT(32, 0, MPI_File_write_at_c(file, 32 * rank, out, 8, MPI_INT, &status));
    EXPECT(0, 32, MPI_File_read_at_c(file, 32 * rank, in, 8, MPI_INT, &status));
    COUNTED(MPI_File_close(&file));
}

/* A broadcast with no other member never touches its buffer. */
static void beyond_32_bits(void)
{
    MPI_Datatype huge;

    EXPECT(4 * HUGE_COUNT, 0, MPI_Bcast_c(out, HUGE_COUNT, MPI_INT, 0, MPI_COMM_SELF));
    COUNTED(MPI_Type_contiguous_c(HUGE_COUNT, MPI_CHAR, &huge));
    COUNTED(MPI_Type_commit(&huge));
    EXPECT(2 * HUGE_COUNT, 0, MPI_Bcast(out, 2, huge, 0, MPI_COMM_SELF));
    COUNTED(MPI_Type_free(&huge));
}
#endif

int main(void)
{
    start_mpi(2);
#if MPI_VERSION >= 4
    point_to_point(1 - rank);
    one_sided_and_file(1 - rank);
    beyond_32_bits();
#endif
    return finish_mpi();
}
