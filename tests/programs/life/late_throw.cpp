// In each round a thread enters MPI on the file "enter.N", and leaves it on "leave.N": by an
// exception, or by returning if that file is not empty. The argument is the number of rounds.
#define OMPI_SKIP_MPICXX
#include <cstdio>
#include <fstream>
#include <mpi.h>
#include <string>
#include <thread>

#include "life.h"

static int round_number;

static void on_error(MPI_Comm *, int *, ...)
{
    std::string leave = "leave." + std::to_string(round_number);

    announce_ready(round_number);
    await_file(leave.c_str());
    if (std::ifstream(leave).get() == EOF)
        throw 1;
}

static void call()
{
    await_file(("enter." + std::to_string(round_number)).c_str());
    try {
        MPI_Comm_call_errhandler(MPI_COMM_WORLD, MPI_ERR_OTHER);
        std::fputs("returned\n", stdout);
    } catch (int) {
        std::fputs("caught\n", stdout);
    }
    std::fflush(stdout);
}

int main(int argc, char **argv)
{
    MPI_Errhandler handler;
    int provided;

    MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &provided);
    MPI_Comm_create_errhandler(on_error, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    announce_ready(0);
    for (round_number = 1; round_number <= std::stoi(argv[1]); round_number++) {
        if (round_number % 2)
            call();
        else
            std::thread(call).join();
    }
    return MPI_Finalize();
}
