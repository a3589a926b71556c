/* Has its probes, and waits for a file before it starts MPI. */
#include <mpi.h>

#include "life.h"

int main(int argc, char **argv)
{
    announce_ready(0);
    await_file("init");
    MPI_Init(&argc, &argv);
    return MPI_Finalize();
}
