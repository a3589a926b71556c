/*
 * paced CALLS WORK_NS INTS: makes that many calls, each after some work, and prints the seconds
 * that it took. They copy so many ints, or with none are sends that do nothing. If CALLS is
 * negative, it only works.
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define MAX_INTS (1 << 22)

static int in[MAX_INTS], out[MAX_INTS];

static long now_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000L + now.tv_nsec;
}

static void spin(long ns)
{
    for (long until = now_ns() + ns; now_ns() < until;)
        continue;
}

int main(int argc, char **argv)
{
    long calls = strtol(argv[1], NULL, 10), work_ns = strtol(argv[2], NULL, 10);
    int ints = (int)strtol(argv[3], NULL, 10);

    MPI_Init(&argc, &argv);

    long began_ns = now_ns();

    for (long call = 0; call < labs(calls); call++) {
        spin(work_ns);
        if (calls > 0 && ints)
            MPI_Sendrecv(in, ints, MPI_INT, 0, 0, out, ints, MPI_INT, 0, 0, MPI_COMM_SELF,
                         MPI_STATUS_IGNORE);
        else if (calls > 0)
            MPI_Send(in, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
    }
    printf("%f\n", (double)(now_ns() - began_ns) / 1e9);
    return MPI_Finalize();
}
