/*
 * Runs the libraries that its arguments name, one after the other, and prints where each was.
 * With -DRED or -DBLUE it is such a library; the two differ only in their lines and counts.
 */
#include <dlfcn.h>
#include <mpi.h>

#include "life/life.h"

#if defined(RED)
int step(void)
{
    MPI_Info info;

    for (volatile int round = 0; round < 2; round++)
        MPI_Barrier(MPI_COMM_SELF); /* red barrier */
    return MPI_Info_create(&info);  /* red info */
}
#elif defined(BLUE)
int step(void)
{
    MPI_Info info;

    for (volatile int round = 0; round < 5; round++)
        MPI_Barrier(MPI_COMM_SELF); /* blue barrier */
    return MPI_Info_create(&info);  /* blue info */
}
#else
int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    announce_ready(0);
    await_file("go");
    for (int i = 1; i < argc; i++) {
        void *library = dlopen(argv[i], RTLD_NOW), *step = dlsym(library, "step");

        printf("%p\n", step);
        ((int (*)(void))step)();
        dlclose(library);
    }
    return MPI_Finalize();
}
#endif
