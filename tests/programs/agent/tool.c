/* A profiler to be preloaded. With NEXT it passes calls on to the next such, as a user's shim does.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>

#ifdef NEXT
#define NAME "shim"
#define ONWARD(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))
#else
#define NAME "tool"
#define ONWARD(name) P##name
#endif

static int sends;

int MPI_Ssend(const void *buffer, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm)
{
    int error = ONWARD(MPI_Ssend)(buffer, count, type, to, tag, comm);

    sends++;
    return error;
}

int MPI_Finalize(void)
{
    printf(NAME " %d\n", sends);
    return ONWARD(MPI_Finalize)();
}
