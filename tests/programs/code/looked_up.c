/* Calls the function that its argument names three times, so no file shows that it is used. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>

int main(int argc, char **argv)
{
    int (*function)(MPI_Comm) = dlsym(RTLD_DEFAULT, argv[1]);

    MPI_Init(&argc, &argv);
    for (int round = 0; round < 3; round++)
        function(MPI_COMM_WORLD);
    return MPI_Finalize();
}
