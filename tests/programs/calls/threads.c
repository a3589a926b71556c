/* Four threads of each of two ranks are inside MPI at once. */
#include <pthread.h>

#include "expect.h"

#define THREADS 4
#define ROUNDS 5
#define BATCH 100

static void *exchange(void *argument)
{
    const int tag = (int)(long)argument, bytes = 1 + tag, peer = 1 - rank;
    char out[THREADS] = {0}, in[BATCH][THREADS];
    MPI_Request requests[BATCH];
    MPI_Status statuses[BATCH];

    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < BATCH; i++) {
            EXPECT(0, bytes,
                   MPI_Irecv(in[i], THREADS, MPI_CHAR, peer, tag, MPI_COMM_WORLD, &requests[i]));
            EXPECT(bytes, 0, MPI_Send(out, bytes, MPI_CHAR, peer, tag, MPI_COMM_WORLD));
            expect_message(peer, bytes);
        }
        COUNTED(MPI_Waitall(BATCH, requests, statuses));
    }
    return NULL;
}

int main(void)
{
    pthread_t threads[THREADS];
    int provided;

    COUNTED(MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided));
    REQUIRE(provided == MPI_THREAD_MULTIPLE);
    learn_rank(MPI_COMM_WORLD, 2);
    for (long i = 0; i < THREADS; i++)
        REQUIRE(pthread_create(&threads[i], NULL, exchange, (void *)i) == 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    return finish_mpi();
}
