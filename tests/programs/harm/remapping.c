/* Changes the size of its code between any two calls, as a compiler at run time may, for 3 s. */
#include <mpi.h>
#include <stdio.h>
#include <sys/mman.h>

int main(int argc, char **argv)
{
    long rounds = 0;

    MPI_Init(&argc, &argv);
    for (double end = MPI_Wtime() + 3; MPI_Wtime() < end; rounds++) {
        size_t bytes = 4096 * (1 + rounds % 2);
        void *code = mmap(NULL, bytes, PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

        MPI_Barrier(MPI_COMM_SELF);
        munmap(code, bytes);
    }
    return MPI_Finalize();
}
