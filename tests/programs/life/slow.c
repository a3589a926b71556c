/*
 * Rank 1 is slow inside an MPI call, in the way that the argument names, and then sends what rank 0
 * waits for. It goes on once there is a file "end", and writes "working" when it has begun.
 */
#include <fcntl.h>
#include <mpi.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>

#include "life.h"

#define WORLD MPI_COMM_WORLD
#define BLOCKS (1 << 26)

static int rank, word, early_word;
static MPI_Status status;

static void announce_work(void)
{
    close(creat("working", 0644));
}

static void work(void)
{
    announce_work();
    while (access("end", F_OK) != 0)
        for (volatile int i = 0; i < 100000; i++)
            continue;
}

static int send_when_deleted(MPI_Comm comm, int key, void *sleeps, void *extra)
{
    (void)comm, (void)key, (void)extra;
    if (sleeps) {
        announce_work();
        await_file("end");
    }
    work();
    return MPI_Send(&word, 1, MPI_INT, 0, 0, WORLD);
}

static void finalize_slowly(void *sleeps)
{
    int key;

    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, send_when_deleted, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, sleeps);
    exit(MPI_Finalize());
}

static void handle_error(MPI_Comm *comm, int *error, ...)
{
    (void)comm, (void)error;
    work();
}

static void fail_slowly(void)
{
    MPI_Errhandler handler;

    MPI_Comm_create_errhandler(handle_error, &handler);
    MPI_Comm_set_errhandler(WORLD, handler);
    MPI_Recv(&word, -1, MPI_INT, 0, 1, WORLD, &status);
}

static void handle_signal(int number)
{
    (void)number;
    work();
}

/* Rank 0's message arrives while rank 1 is in the handler. */
static void interrupt_a_receive(void)
{
    if (rank == 0) {
        await_file("working");
        MPI_Send(&word, 1, MPI_INT, 1, 1, WORLD);
        return;
    }
    signal(SIGVTALRM, handle_signal);
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_usec = 20000}, NULL);
    MPI_Recv(&word, 1, MPI_INT, 0, 1, WORLD, &status);
}

static void add_slowly(void *in, void *sum, int *count, MPI_Datatype *type)
{
    (void)in, (void)sum, (void)count, (void)type;
    if (rank == 1)
        work();
}

/* The receive that is pending is no part of the collective. */
static void reduce_beside_a_receive(void)
{
    MPI_Request request;
    MPI_Op operation;

    MPI_Op_create(add_slowly, 1, &operation);
    if (rank == 1)
        MPI_Irecv(&early_word, 1, MPI_INT, 0, 1, WORLD, &request);
    MPI_Allreduce(MPI_IN_PLACE, &word, 1, MPI_INT, operation, WORLD);
}

/* Likewise, but the library itself is slow: the root copies its own share, a byte at a time. */
static void copy_beside_a_receive(void)
{
    static char source[4096], target[sizeof(source)];
    MPI_Datatype scattered, in_place;
    MPI_Request request;
    int counts[2] = {0, BLOCKS}, offsets[2] = {0, 0};

    MPI_Type_vector(sizeof(source) / 2, 1, 2, MPI_BYTE, &scattered);
    MPI_Type_create_resized(scattered, 0, 0, &in_place);
    MPI_Type_commit(&in_place);
    if (rank == 1) {
        MPI_Irecv(&early_word, 1, MPI_INT, 0, 1, WORLD, &request);
        announce_work();
    }
    MPI_Scatterv(source, counts, offsets, in_place, target, counts[rank], in_place, 1, WORLD);
}

int main(int argc, char **argv)
{
    const char *how = argv[1];

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    announce_ready(rank);
    MPI_Barrier(WORLD);
    if (!strcmp(how, "finalize") && rank == 1)
        finalize_slowly(NULL);
    if (!strcmp(how, "finalize_asleep") && rank == 1)
        finalize_slowly(&word);
    if (!strcmp(how, "error") && rank == 1)
        fail_slowly();
    if (!strcmp(how, "signal"))
        interrupt_a_receive();
    if (!strcmp(how, "operation"))
        reduce_beside_a_receive();
    if (!strcmp(how, "copy"))
        copy_beside_a_receive();
    if (rank == 0)
        MPI_Recv(&word, 1, MPI_INT, 1, 0, WORLD, &status);
    else
        MPI_Send(&word, 1, MPI_INT, 0, 0, WORLD);
    return MPI_Finalize();
}
