/*
 * Phases whose split between MPI and the program is known, because the program times them. It
 * prints "NAME VALUE" lines. Each argument is a phase: PHASE=SECONDS.
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define BIG (1 << 20)

static double sendrecv_seconds, reduce_seconds;
static long iprobes, barriers;
static MPI_Op napping_op;

static double now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static void compute(double seconds)
{
    for (double until = now() + seconds; now() < until;)
        continue;
}

static void poll(int times)
{
    for (int arrived, i = 0; i < times; i++, iprobes++)
        MPI_Iprobe(0, 0, MPI_COMM_SELF, &arrived, MPI_STATUS_IGNORE); /* poll */
}

static void hot(void)
{
    static int rounds;

    poll(10000);
    if (rounds++ % 10 == 0) {
        MPI_Barrier(MPI_COMM_SELF);
        barriers++;
    }
}

static void quiet(void)
{
    compute(0.002);
    poll(1);
}

/* The time goes to memcpy, in libc, below the transport. */
static void copy(void)
{
    static char from[BIG], to[BIG];
    double began = now();

    for (int i = 0; i < 10; i++)
        MPI_Sendrecv(from, BIG, MPI_CHAR, 0, 1, to, BIG, MPI_CHAR, 0, 1, MPI_COMM_SELF, /* copy */
                     MPI_STATUS_IGNORE);
    sendrecv_seconds += now() - began;
    compute(0.001);
}

/* Leaves no frame of the program's on the stack: the library seems to sleep by itself. */
static void nap(void *in, void *inout, int *count, MPI_Datatype *type)
{
    (void)in, (void)inout, (void)count, (void)type;
    usleep(7000);
}

static void sleep_in_and_out(void)
{
    double began = now();
    int in = 0, out = 0;

    MPI_Reduce_local(&in, &out, 1, MPI_INT, napping_op); /* nap */
    reduce_seconds += now() - began;
    usleep(3000);
    compute(0.003);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Op_create(nap, 1, &napping_op);
    for (int i = 1; i < argc; i++) {
        double until = now() + strtod(strchr(argv[i], '=') + 1, NULL);
        void (*phase)(void) = argv[i][0] == 'h'   ? hot
                              : argv[i][0] == 'q' ? quiet
                              : argv[i][0] == 'c' ? copy
                                                  : sleep_in_and_out;

        while (now() < until)
            phase();
    }
    /* A site of its own shows whether the probes are back. */
    for (int arrived, i = 0; i < 7; i++, iprobes++)
        MPI_Iprobe(0, 0, MPI_COMM_SELF, &arrived, MPI_STATUS_IGNORE); /* last */
    printf("iprobes %ld\nbarriers %ld\nMPI_Sendrecv %f\nMPI_Reduce_local %f\n", iprobes, barriers,
           sendrecv_seconds, reduce_seconds);
    return MPI_Finalize();
}
