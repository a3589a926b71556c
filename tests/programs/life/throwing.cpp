// Throws through MPI again and again, or within a callback; the argument says which.
#define OMPI_SKIP_MPICXX
#include <cstdio>
#include <cstring>
#include <mpi.h>

#include "life.h"

static void throw_out(MPI_Comm *, int *, ...)
{
    throw 1;
}

static int throw_within(MPI_Comm, int, void *, void *)
{
    try {
        throw 1;
    } catch (int) {
        return MPI_SUCCESS;
    }
}

// A hot loop, in which a send to a rank that does not exist throws every millisecond.
static void send_until_the_end()
{
    MPI_Errhandler handler;

    MPI_Comm_create_errhandler(throw_out, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    announce_ready(0);
    while (access("end", F_OK) != 0) {
        try {
            for (double due = MPI_Wtime() + 0.001;;)
                MPI_Send(&due, 1, MPI_DOUBLE, MPI_Wtime() < due ? MPI_PROC_NULL : 99, 0,
                         MPI_COMM_WORLD);
        } catch (int) {
        }
    }
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    if (std::strcmp(argv[1], "out") == 0) {
        send_until_the_end();
    } else {
        MPI_Comm comm;
        int keyval;

        MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, throw_within, &keyval, nullptr);
        MPI_Comm_dup(MPI_COMM_WORLD, &comm);
        MPI_Comm_set_attr(comm, keyval, nullptr);
        MPI_Comm_free(&comm);
        MPI_Comm_free_keyval(&keyval);
    }
    std::fputs("done\n", stdout);
    return MPI_Finalize();
}
