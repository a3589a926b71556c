// A thread other than the main one throws out of an MPI call.
#define OMPI_SKIP_MPICXX
#include <cstdio>
#include <mpi.h>
#include <thread>

static void throw_out(MPI_Comm *, int *, ...)
{
    throw 1;
}

static void work()
{
    try {
        MPI_Comm_call_errhandler(MPI_COMM_WORLD, MPI_ERR_OTHER);
    } catch (int) {
        std::fputs("caught\n", stdout);
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

int main()
{
    MPI_Errhandler handler;
    int provided;

    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided);
    MPI_Comm_create_errhandler(throw_out, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    std::thread(work).join();
    return MPI_Finalize();
}
