/* Regions as IPM's users write them, among plain calls of MPI_Pcontrol that must make none. */
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define APART __attribute__((noinline))

static volatile int sink;

/* Leaves a string in the register of the second argument. */
APART void leave_behind(int number, const char *text)
{
    __asm__ volatile("" : : "r"(number), "r"(text));
}

APART void plain_as_tail_call(void)
{
    leave_behind(0, "stale");
    MPI_Pcontrol(1);
}

APART void named_as_tail_call(void)
{
    MPI_Pcontrol(1, "tail");
}

APART void passes_name_on(int level, const char *name)
{
    MPI_Pcontrol(level, name);
    sink++;
}

static void plain_calls(void)
{
    leave_behind(0, "stale");
    MPI_Pcontrol(0);
    leave_behind(0, "stale");
    MPI_Pcontrol(1);
    plain_as_tail_call();
}

static void solve(int rank)
{
    char in[100], out[8] = {0};
    MPI_Request request;
    MPI_Status status;

    MPI_Pcontrol(1, "solve");
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Pcontrol(1, "halo");
    MPI_Irecv(in, sizeof(in), MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD, &request);
    MPI_Send(out, sizeof(out), MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD);
    MPI_Pcontrol(-1, "halo");
    MPI_Wait(&request, &status);
    usleep(20000);
    MPI_Pcontrol(0, "step");
    MPI_Pcontrol(-1, "solve");
}

static void unusual_names(void)
{
    char name[300];

    memset(name, 'x', sizeof(name) - 1);
    name[sizeof(name) - 1] = '\0';
    passes_name_on(1, name);
    passes_name_on(-1, name);
    for (int i = 0; i < 2; i++) {
        snprintf(name, sizeof(name), "made %d", i);
        MPI_Pcontrol(1, name);
        MPI_Pcontrol(1, "");
        MPI_Pcontrol(-1, "");
        MPI_Pcontrol(1, (char *)8);
        MPI_Pcontrol(-1);
        MPI_Barrier(MPI_COMM_WORLD);
        MPI_Pcontrol(-1, name);
    }
    MPI_Pcontrol(1, "<\033[1m\xff\">");
    MPI_Pcontrol(-1, "another name");
    MPI_Pcontrol(1, "solve/halo");
    MPI_Pcontrol(-1, "solve/halo");
}

int main(int argc, char **argv)
{
    int rank;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    plain_calls();
    for (int i = 0; i < 3; i++)
        solve(rank);
    MPI_Pcontrol(0, "enter", "halo");
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Pcontrol(0, "exit", "halo");
    named_as_tail_call();
    MPI_Pcontrol(-1);
    unusual_names();
    MPI_Pcontrol(1, "open");
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    usleep(100000);
    return 0;
}
