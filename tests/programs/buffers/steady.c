/*
 * Commits one fault for each check in every round. With the argument "forever", the rounds go on
 * until a file named "stop" appears. With "taken", it first uses up the debug registers.
 */
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <mpitrace.h>
#include <sys/syscall.h>

#include "buffers/cases.h"

static double data[64];
static long watched, calls;
static MPI_Datatype strided;

static void take_debug_registers(void)
{
    static long unused[4];

    for (int i = 0; i < 4; i++) {
        struct perf_event_attr attributes = {
            .type = PERF_TYPE_BREAKPOINT,
            .size = sizeof(attributes),
            .bp_type = HW_BREAKPOINT_W,
            .bp_addr = (unsigned long)&unused[i],
            .bp_len = sizeof(long),
        };

        REQUIRE(syscall(SYS_perf_event_open, &attributes, 0, -1, -1, 0) >= 0);
    }
}

static void count_call(const void *word, int access, void *argument)
{
    (void)word, (void)access, (void)argument;
    calls++;
}

CASE(one_round)
{
    double *block = calloc(1, sizeof(double));
    MPI_Request request;

    MPI_Irecv(data, 8, MPI_DOUBLE, peer, 0, WORLD, &request);
    LOAD(data[0]);
    MPI_Send(&data[7], 1, MPI_DOUBLE, peer, 0, WORLD);
    WAIT(request);

    MPI_Isend(data, 2, MPI_DOUBLE, peer, 0, WORLD, &request);
    drain();
    STORE(data[1]);
    WAIT(request);

    MPI_Isend(block, 1, MPI_DOUBLE, peer, 0, WORLD, &request);
    drain();
    free(block);
    WAIT(request);

    /* Legal, and a fault to anything that takes the type for all that lies within its bounds. */
    MPI_Irecv(data, 1, strided, peer, 0, WORLD, &request);
    STORE(data[1]);
    MPI_Send(&data[1], 1, MPI_DOUBLE, peer, 0, WORLD);
    WAIT(request);
}

static void go_on_until_stopped(void)
{
    char name[32];
    int stop = 0;

    snprintf(name, sizeof(name), "ready.%d", rank);

    FILE *ready = fopen(name, "w");

    REQUIRE(ready && fprintf(ready, "%d\n", getpid()) > 0 && !fclose(ready));
    for (int rounds = 0; !stop; rounds++) {
        mpitrace_watch_with_callback(&watched, sizeof(watched), MPITRACE_WRITE, count_call, NULL);
        STORE(watched);
        one_round();
        if (calls == 20 && rank == 0)
            fclose(fopen("checked", "w"));
        stop = !access("stop", F_OK);
        MPI_Bcast(&stop, 1, MPI_INT, 0, WORLD);
    }
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    peer = 1 - rank;
    MPI_Type_vector(4, 1, 2, MPI_DOUBLE, &strided);
    MPI_Type_commit(&strided);
    if (!strcmp(mode, "taken"))
        take_debug_registers();
    if (!strcmp(mode, "forever"))
        go_on_until_stopped();
    else
        one_round();
    fputs("done\n", stdout);
    return MPI_Finalize();
}
