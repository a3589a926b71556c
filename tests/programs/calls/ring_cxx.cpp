// The ring_* programs make the same calls, each in its own language.
#define OMPI_SKIP_MPICXX
#define MPICH_SKIP_MPICXX
#include <mpi.h>

#include <array>

namespace
{
template <std::size_t N> struct Ring {
    std::array<int, N> out{}, in{};

    void exchange(int peer)
    {
        std::array<MPI_Request, 2> requests;
        std::array<MPI_Status, 2> statuses;

        MPI_Irecv(in.data(), N, MPI_INT, peer, 0, MPI_COMM_WORLD, &requests[0]);
        MPI_Isend(out.data(), 3, MPI_INT, peer, 0, MPI_COMM_WORLD, &requests[1]);
        MPI_Waitall(2, requests.data(), statuses.data());
    }
};
} // namespace

int main()
{
    Ring<10> ring;
    int rank;

    MPI_Init(nullptr, nullptr);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int round = 0; round < 5; round++)
        ring.exchange(1 - rank);
    MPI_Allreduce(ring.out.data(), ring.in.data(), 4, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Allgather(MPI_IN_PLACE, 0, MPI_INT, ring.in.data(), 5, MPI_INT, MPI_COMM_WORLD);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
