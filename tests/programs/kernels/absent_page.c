/* Waits on a request that lies in a page which a probe that cannot sleep is unable to read. */
#include <mpi.h>
#include <sys/mman.h>
#include <unistd.h>

/* Shared memory keeps its contents when it is taken out of the page table. */
static void wait_on_an_absent_page(void)
{
    MPI_Request *request =
        mmap(NULL, sizeof(*request), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    int sent = 1, received;

    MPI_Irecv(&received, 1, MPI_INT, 0, 0, MPI_COMM_SELF, request);
    MPI_Send(&sent, 1, MPI_INT, 0, 0, MPI_COMM_SELF);
    madvise(request, sizeof(*request), MADV_DONTNEED);
    MPI_Wait(request, &(MPI_Status){0});
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    usleep(300000); /* for the tracer to look at the library */
    wait_on_an_absent_page();
    return MPI_Finalize();
}
