/* Calls MPI_Barrier without importing it, by a name that is NAMED whole or else put together. */
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv)
{
#ifdef NAMED
    const char *name = "MPI_Barrier";
#else
    char name[32];

    snprintf(name, sizeof(name), "MPI_%s", argc > 1 ? argv[1] : "Barrier");
#endif
    MPI_Init(&argc, &argv);
    ((int (*)(MPI_Comm))dlsym(dlopen(NULL, RTLD_NOW), name))(MPI_COMM_WORLD);
    return MPI_Finalize();
}
