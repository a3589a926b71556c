/* Collectives between a pair (world ranks 0 and 2) and a single rank (1). */
#include "expect.h"

static int out[100], in[100];
static const int displacements[] = {0, 40};
static MPI_Comm inter;
static int in_pair, remote_size;

/* The root is world rank 0, whose partner takes no part. */
static void rooted_in_pair(void)
{
    const int root = !in_pair ? 0 : rank == 0 ? MPI_ROOT : MPI_PROC_NULL;
    const int is_root = rank == 0, is_leaf = !in_pair;

    EXPECT(is_root * 20, is_leaf * 20, MPI_Bcast(in, 5, MPI_INT, root, inter));
    EXPECT(is_leaf * 24, is_root * 24, MPI_Reduce(out, in, 6, MPI_INT, MPI_SUM, root, inter));
    EXPECT(is_leaf * 28, is_root * 28, MPI_Gather(out, 7, MPI_INT, in, 7, MPI_INT, root, inter));
    EXPECT(is_root * 32, is_leaf * 32, MPI_Scatter(out, 8, MPI_INT, in, 8, MPI_INT, root, inter));
}

static void rooted_in_single(void)
{
    const int root = in_pair ? 0 : MPI_ROOT, is_root = !in_pair;
    const int counts[] = {2, 9}, own = counts[rank / 2];

    EXPECT(in_pair * 12, is_root * 24, MPI_Gather(out, 3, MPI_INT, in, 3, MPI_INT, root, inter));
    EXPECT(is_root * 32, in_pair * 16, MPI_Scatter(out, 4, MPI_INT, in, 4, MPI_INT, root, inter));
    EXPECT(in_pair * 4 * own, is_root * 44,
           MPI_Gatherv(out, own, MPI_INT, in, counts, displacements, MPI_INT, root, inter));
    EXPECT(is_root * 44, in_pair * 4 * own,
           MPI_Scatterv(out, counts, displacements, MPI_INT, in, own, MPI_INT, root, inter));
}

static void unrooted(void)
{
    /* Each rank sends as many integers as its world rank plus one. */
    const int own = rank + 1, sent[] = {own, own}, received[] = {in_pair ? 2 : 1, 3};
    const int received_bytes = in_pair ? 8 : 16;
    const int shares[] = {in_pair ? 2 : 6, 4};
    const MPI_Datatype types[] = {MPI_INT, MPI_INT};

    EXPECT(20, 20, MPI_Allreduce(out, in, 5, MPI_INT, MPI_SUM, inter));
    EXPECT(12, 12 * remote_size, MPI_Allgather(out, 3, MPI_INT, in, 3, MPI_INT, inter));
    EXPECT(4 * own, received_bytes,
           MPI_Allgatherv(out, own, MPI_INT, in, received, displacements, MPI_INT, inter));
    EXPECT(28 * remote_size, 28 * remote_size,
           MPI_Alltoall(out, 7, MPI_INT, in, 7, MPI_INT, inter));
    EXPECT(4 * own * remote_size, received_bytes,
           MPI_Alltoallv(out, sent, displacements, MPI_INT, in, received, displacements, MPI_INT,
                         inter));
    EXPECT(
        4 * own * remote_size, received_bytes,
        MPI_Alltoallw(out, sent, displacements, types, in, received, displacements, types, inter));
    EXPECT(24, 4 * shares[rank / 2], MPI_Reduce_scatter(out, in, shares, MPI_INT, MPI_SUM, inter));
    EXPECT(24, in_pair ? 12 : 24,
           MPI_Reduce_scatter_block(out, in, in_pair ? 3 : 6, MPI_INT, MPI_SUM, inter));
}

int main(void)
{
    MPI_Comm local;

    start_mpi(3);
    in_pair = rank != 1;
    remote_size = in_pair ? 1 : 2;
    COUNTED(MPI_Comm_split(MPI_COMM_WORLD, in_pair, rank, &local));
    COUNTED(MPI_Intercomm_create(local, 0, MPI_COMM_WORLD, in_pair ? 1 : 0, 0, &inter));
    rooted_in_pair();
    rooted_in_single();
    unrooted();
    COUNTED(MPI_Comm_free(&inter));
    COUNTED(MPI_Comm_free(&local));
    return finish_mpi();
}
