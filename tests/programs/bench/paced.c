/*
 * paced CALLS WORK_NS MPI_NS: makes that many calls, each after some work. With an MPI_NS of 0 they
 * are sends that do nothing. Otherwise they are reductions whose operation takes that long. Prints
 * the seconds that it all took. With no CALLS inside, given as a negative number, it only works.
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static long operation_ns;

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

// NOLINTNEXTLINE(readability-non-const-parameter): the type is MPI's
static void operation(void *in, void *out, int *count, MPI_Datatype *type)
{
    (void)in, (void)out, (void)count, (void)type;
    spin(operation_ns);
}

int main(int argc, char **argv)
{
    long calls = strtol(argv[1], NULL, 10), work_ns = strtol(argv[2], NULL, 10);
    int in = 0, out = 0;
    MPI_Op op;

    operation_ns = strtol(argv[3], NULL, 10);
    MPI_Init(&argc, &argv);
    MPI_Op_create(operation, 1, &op);

    long began_ns = now_ns();

    for (long call = 0; call < labs(calls); call++) {
        spin(work_ns);
        if (calls > 0 && operation_ns)
            MPI_Reduce_local(&in, &out, 1, MPI_INT, op);
        else if (calls > 0)
            MPI_Send(&in, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
    }
    printf("%f\n", (double)(now_ns() - began_ns) / 1e9);
    MPI_Op_free(&op);
    return MPI_Finalize();
}
