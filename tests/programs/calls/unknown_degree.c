/* No call shows this graph's degrees, although its handle once belonged to a known ring. */
#include "expect.h"

int main(void)
{
    int out[4] = {0}, in[4], peer, one = 1;
    MPI_Comm comm;

    start_mpi(2);
    peer = 1 - rank;
    COUNTED(MPI_Cart_create(MPI_COMM_WORLD, 1, &size, &one, 0, &comm));
    COUNTED(MPI_Comm_free(&comm));
    COUNTED(MPI_Dist_graph_create(MPI_COMM_WORLD, 1, &rank, &one, &peer, &one, MPI_INFO_NULL, 0,
                                  &comm));
    EXPECT(UNKNOWN_BYTES, UNKNOWN_BYTES,
           MPI_Neighbor_alltoall(out, 2, MPI_INT, in, 2, MPI_INT, comm));
    COUNTED(MPI_Comm_free(&comm));
    return finish_mpi();
}
