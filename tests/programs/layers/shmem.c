/* An OpenSHMEM program, whose library starts and ends MPI for it. */
#include <mpi.h>
#include <shmem.h>

int main(void)
{
    int token = 0;

    shmem_init();
    for (int round = 0; round < 4; round++)
        MPI_Bcast(&token, 1, MPI_INT, 0, MPI_COMM_WORLD); /* bcast */
    shmem_finalize();
    return 0;
}
