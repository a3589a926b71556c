/*
 * Reaches MPI_Send in every way that a program can, before it is hot and after. With PLUGIN it is a
 * library, which host.c loads.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <stddef.h>

#define CALLS 10000

typedef int send_function(const void *, int, MPI_Datatype, int, int, MPI_Comm);

static send_function *volatile in_data = MPI_Send, *volatile from_constructor;
static send_function *const in_constant_data[] = {MPI_Send, PMPI_Send};

__attribute__((constructor)) static void construct(void)
{
    from_constructor = MPI_Send;
}

#define SEND(function) function(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD)

/* Makes 8 times CALLS calls. Returns 0 if they succeed, and a function has only one address. */
int send_every_way(const char *library)
{
    void *handle = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
    send_function *in_handle = (send_function *)dlsym(handle, "MPI_Send");
    send_function *by_default = (send_function *)dlsym(RTLD_DEFAULT, "MPI_Send");
    int failed = in_data != from_constructor || in_data != by_default;

    for (volatile int i = 0; i < CALLS; i++) {
        failed |= SEND(MPI_Send);
        failed |= SEND(PMPI_Send);
        failed |= SEND(in_data);
        failed |= SEND(in_constant_data[i % 2]);
        failed |= SEND(from_constructor);
        failed |= SEND(in_handle);
        failed |= SEND(by_default);
        failed |= SEND(((send_function *)dlsym(handle, "PMPI_Send")));
    }
    return failed | dlclose(handle);
}

#ifndef PLUGIN
int main(int argc, char **argv)
{
    return MPI_Init(&argc, &argv) || send_every_way(argv[1]) || MPI_Finalize();
}
#endif
