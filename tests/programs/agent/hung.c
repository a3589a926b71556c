/* Each of two hot ranks waits for one message more than the other has sent. */
#include <mpitrace.h>

#include "agent/tally.h"
#include "life/life.h"

#define MESSAGES 1000

int main(void)
{
    int number = 0;

    start_tallies(2, MPI_THREAD_SINGLE);
    heat();
    mpitrace_region_begin("exchange");
    for (int i = 0;; i++) {
        if (i < MESSAGES)
            MPI_Send(&number, 1, MPI_INT, 1 - rank, i, MPI_COMM_WORLD);
        else
            announce_ready(rank);
        MPI_Recv(&number, 1, MPI_INT, 1 - rank, i, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* hangs */
    }
}
