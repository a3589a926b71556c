/*
 * Reaches MPI_Barrier only through a plug-in, the argument, that is loaded after MPI_Init. It is
 * built as the PLUGIN, as the LOADER, a library that knows nothing of MPI, and as the program,
 * with or without the loader in it.
 */
#include <dlfcn.h>
#include <mpi.h>

void run_plugin(const char *path);

#ifdef PLUGIN
__attribute__((constructor)) static void meet(void)
{
    for (int i = 0; i < 5; i++)
        MPI_Barrier(MPI_COMM_SELF);
}
#endif

#ifdef LOADER
void run_plugin(const char *path)
{
    dlopen(path, RTLD_NOW);
}
#endif

#ifdef PROGRAM
int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    run_plugin(argv[1]);
    return MPI_Finalize();
}
#endif
