/* Makes three barriers by a function that it does not import. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <stddef.h>

void *look_up(const char *name);

#ifdef HELPER
void *look_up(const char *name)
{
    return dlsym(RTLD_DEFAULT, name);
}
#else
int main(void)
{
    int (*barrier)(MPI_Comm) = look_up("MPI_Barrier");

    MPI_Init(NULL, NULL);
    for (int round = 0; round < 3; round++)
        barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
#endif
