/* Enough work, on threads that come and go, that loading the program is a small part of it. */
#include <mpi.h>
#include <pthread.h>
#include <sys/mman.h>
#include <time.h>

#define BYTES (1 << 20)

static void *work(void *unused)
{
    for (clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 4;) {
        char *memory =
            mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

        for (int i = 0; i < BYTES; i += 4096)
            ((volatile char *)memory)[i] = 1;
        munmap(memory, BYTES);
    }
    return unused;
}

int main(int argc, char **argv)
{
    int provided;

    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    for (int i = 0; i < 4; i++) {
        pthread_t thread;

        pthread_create(&thread, NULL, work, NULL);
        work(NULL);
        pthread_join(thread, NULL);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    MPI_Finalize();
    return 0;
}
