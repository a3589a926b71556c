// Exchanges checked messages and throws through MPI in every round, until there is a file "end".
// It sleeps while there is a file "rest".
#define OMPI_SKIP_MPICXX
#include <cstdio>
#include <mpi.h>
#include <vector>

#include "life.h"

static void throw_out(MPI_Comm *, int *, ...)
{
    usleep(200); // so that a call is in progress at most moments
    throw 1;
}

static bool exchange(int peer, int round)
{
    std::vector<int> out(64, round), in(64);
    MPI_Request requests[2];

    MPI_Irecv(in.data(), 64, MPI_INT, peer, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(out.data(), 64, MPI_INT, peer, 0, MPI_COMM_WORLD, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    return in == out;
}

static bool is_caught()
{
    try {
        MPI_Send(nullptr, 0, MPI_INT, 99, 0, MPI_COMM_WORLD);
    } catch (int) {
        return true;
    }
    return false;
}

int main(int argc, char **argv)
{
    MPI_Errhandler handler;
    int rank, wrong = 0;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_create_errhandler(throw_out, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    announce_ready(rank);
    for (int round = 0, ending = 0; !ending; round++) {
        int wishes[] = {access("end", F_OK) == 0, access("rest", F_OK) == 0};

        wrong += !exchange(1 - rank, round);
        wrong += !is_caught();
        MPI_Bcast(wishes, 2, MPI_INT, 0, MPI_COMM_WORLD);
        ending = wishes[0];
        while (wishes[1] && access("rest", F_OK) == 0)
            usleep(20000);
    }
    std::printf("%d wrong\n", wrong);
    MPI_Finalize();
    return 0;
}
