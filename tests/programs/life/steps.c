/*
 * Makes a communicator and a type, waits for the file "go", and then uses them from the main
 * thread and from one that it starts. It ends once there is a file "end".
 */
#include <mpi.h>
#include <pthread.h>

#include "life.h"

static MPI_Comm reversed;
static MPI_Datatype triple;
static int rank, size;

static void *exchange(void *tag)
{
    double out[6] = {0}, in[6];
    MPI_Status status;

    /* In the reversed communicator, the next world rank is the one before. */
    for (int round = 0; round < 10; round++)
        MPI_Sendrecv(out, 2, triple, (2 * size - 2 - rank) % size, *(int *)tag, in, 2, triple,
                     (size - rank) % size, *(int *)tag, reversed, &status);
    return NULL;
}

int main(int argc, char **argv)
{
    int provided, tags[] = {1, 2};
    pthread_t worker;

    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
    MPI_Type_contiguous(3, MPI_DOUBLE, &triple);
    MPI_Type_commit(&triple);
    announce_ready(rank);
    await_file("go");
    exchange(&tags[0]);
    pthread_create(&worker, NULL, exchange, &tags[1]);
    pthread_join(worker, NULL);
    announce_ready(size + rank);
    await_file("end");
    MPI_Type_free(&triple);
    MPI_Comm_free(&reversed);
    /* In one write, which puts does not make where MPI has turned buffering off. */
    fputs("done\n", stdout);
    return MPI_Finalize();
}
