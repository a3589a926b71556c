/* threads N: each sends to MPI_PROC_NULL. Rank 0 prints the mean CPU nanoseconds of a call. */
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define MAX_THREADS 64
#define WARM_UP_CALLS 1000000
#define CALLS 10000000

static double cpu_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static void *send_many(void *call_ns)
{
    double began_ns = 0, data = 0;

    for (long i = 0; i < WARM_UP_CALLS + CALLS; i++) {
        if (i == WARM_UP_CALLS)
            began_ns = cpu_ns();
        MPI_Send(&data, 1, MPI_DOUBLE, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
    }
    *(double *)call_ns = (cpu_ns() - began_ns) / CALLS;
    return NULL;
}

int main(int argc, char **argv)
{
    int count = (int)strtol(argv[1], NULL, 10), provided, rank;
    pthread_t threads[MAX_THREADS];
    double call_ns[MAX_THREADS], sum_ns = 0;

    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, send_many, &call_ns[i]);
    for (int i = 0; i < count; i++) {
        pthread_join(threads[i], NULL);
        sum_ns += call_ns[i];
    }
    if (rank == 0)
        printf("%f\n", sum_ns / count);
    return MPI_Finalize();
}
