/* Gets hot at two sites, and exits with the status in its argument if it is the last rank. */
#include "agent/tally.h"
#include "life/life.h"

int main(int argc, char **argv)
{
    char out[12] = "", in[40];

    PLAIN(MPI_Init(&argc, &argv));
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    learn_rank(MPI_COMM_WORLD, size);
    heat();
#ifdef PAUSES
    announce_ready(rank);
    await_file("go");
    heat();
#endif
    for (int i = 0; i < 1000; i++)
        PLAIN(MPI_Ssend(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_SELF));
    for (int i = 0; i < 20; i++) {
        TALLY(12, 12,
              MPI_Sendrecv(out, 12, MPI_CHAR, (rank + 1) % size, 0, in, 40, MPI_CHAR,
                           MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
        tally_message((rank + 1) % size, 12);
    }
    finish_tallies();
    return argc > 1 && rank == size - 1 ? (int)strtol(argv[1], NULL, 10) : 0;
}
