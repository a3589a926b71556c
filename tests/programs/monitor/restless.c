/*
 * Each thread changes the amount of code before each of its calls, as a JIT might, and so is held
 * in every one. Many mappings make each answer slow. They go on until the file "go" is there.
 */
#include <mpi.h>
#include <pthread.h>
#include <sys/mman.h>

#include "life/life.h"

#define THREADS 8
#define MAPPINGS 10000
#define ROUNDS_BEFORE_READY 2

static void *churn(void *is_first)
{
    for (int round = 0, flag; access("go", F_OK) != 0; round++) {
        void *code = mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

        MPI_Iprobe(0, 0, MPI_COMM_SELF, &flag, MPI_STATUS_IGNORE);
        munmap(code, 4096);
        MPI_Iprobe(0, 0, MPI_COMM_SELF, &flag, MPI_STATUS_IGNORE);
        if (is_first && round == ROUNDS_BEFORE_READY)
            announce_ready(0);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t others[THREADS - 1];
    int provided;

    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    for (int i = 0; i < MAPPINGS; i++) {
        if (mmap(NULL, 4096, i % 2 ? PROT_READ : PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) ==
            MAP_FAILED)
            return 1;
    }
    for (int i = 0; i < THREADS - 1; i++)
        pthread_create(&others[i], NULL, churn, NULL);
    churn(&provided);
    for (int i = 0; i < THREADS - 1; i++)
        pthread_join(others[i], NULL);
    return MPI_Finalize();
}
