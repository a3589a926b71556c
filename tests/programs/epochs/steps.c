/*
 * Prints its rank and PID, and then broadcasts for SECONDS, or until a file named stop appears.
 * Each rank prints how many SIGUSR2 it got, and the last one exits with STATUS.
 *
 * Usage: steps SECONDS PAUSE_US [STATUS]
 */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static volatile sig_atomic_t signals;

static void count_signal(int number)
{
    (void)number;
    signals += write(STDOUT_FILENO, "signal\n", 7) > 0;
}

int main(int argc, char **argv)
{
    double seconds = strtod(argv[1], NULL);
    long pause_us = strtol(argv[2], NULL, 10), steps = 0;
    int rank, size, done = 0;

    MPI_Init(&argc, &argv);
    signal(SIGUSR2, count_signal);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    printf("started %d %d\n", rank, getpid());
    fflush(stdout);
    for (double start = MPI_Wtime(); !done; steps++) {
        if (pause_us)
            usleep(pause_us);
        done = MPI_Wtime() - start > seconds || (pause_us && access("stop", F_OK) == 0);
        MPI_Bcast(&done, 1, MPI_INT, 0, MPI_COMM_WORLD);
    }
    printf("ended %d steps %ld signals %d\n", rank, steps, (int)signals);
    fflush(stdout);
    MPI_Finalize();
    return argc > 3 && rank == size - 1 ? (int)strtol(argv[3], NULL, 10) : 0;
}
