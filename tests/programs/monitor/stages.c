/*
 * In each stage, sends as many messages as its first argument says to the next rank, with rank + 1
 * ints in each. Every further argument names a file that the next stage waits for. The world is
 * used backwards, so that a rank's number there is not its world rank. MPI_Init waits for the file
 * that INIT_AFTER names, if any.
 */
#include <mpi.h>
#include <stdlib.h>

#include "life/life.h"

#define MAX_RANKS 64

int main(int argc, char **argv)
{
    int rank, size, out[MAX_RANKS] = {0}, in[MAX_RANKS];
    MPI_Comm reversed;
    MPI_Status status;
    const char *init_after = getenv("INIT_AFTER");

    if (init_after)
        await_file(init_after);
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
    for (int stage = 1; stage < argc; stage++) {
        if (stage > 1) {
            announce_ready((stage - 2) * size + rank);
            await_file(argv[stage]);
        }
        for (long round = strtol(argv[1], NULL, 10); round > 0; round--)
            MPI_Sendrecv(out, rank + 1, MPI_INT, (2 * size - 2 - rank) % size, 0, in, MAX_RANKS,
                         MPI_INT, (size - rank) % size, 0, reversed, &status);
    }
    MPI_Comm_free(&reversed);
    return MPI_Finalize();
}
