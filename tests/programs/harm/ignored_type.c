/* Away from the root, a gather's receive type may be anything: here, a page that is then gone. */
#include <mpi.h>
#include <stddef.h>
#include <sys/mman.h>

#define PAGE_BYTES 4096

int main(int argc, char **argv)
{
    void *page = mmap(NULL, PAGE_BYTES, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    int rank, all[2];

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);

    MPI_Datatype type = rank == 0 ? MPI_INT : page;

    MPI_Gather(&rank, 1, MPI_INT, all, 1, type, 0, MPI_COMM_WORLD);
    mprotect(page, PAGE_BYTES, PROT_NONE);
    MPI_Gather(&rank, 1, MPI_INT, all, 1, type, 0, MPI_COMM_WORLD);
    return MPI_Finalize();
}
