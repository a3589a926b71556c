/*
 * A profiler that takes over the MPI_ and PMPI_ names of what it wraps, as I/O profilers do. With
 * -DIMPORTS_NOTHING, dlsym is its only way to MPI.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>

static int starts;

/* A library that the program opens later is not among the next ones. */
static void *real(const char *name)
{
    return dlsym(RTLD_NEXT, name) ?: dlsym(dlopen("libmpich.so.12", RTLD_NOW | RTLD_NOLOAD), name);
}

int PMPI_Comm_rank(int comm, int *result);

int PMPI_Init(int *argc, char ***argv)
{
    int error = ((int (*)(int *, char ***))real("PMPI_Init"))(argc, argv);

    starts++;
#ifndef IMPORTS_NOTHING
    PMPI_Comm_rank(0x44000000, &(int){0}); /* MPICH's MPI_COMM_WORLD */
#endif
    return error;
}

int PMPI_Finalize(void)
{
    int error = ((int (*)(void))real("PMPI_Finalize"))();

    printf("the tool saw %d start\n", starts);
    return error;
}

int MPI_Init(int *argc, char ***argv) __attribute__((alias("PMPI_Init")));
int MPI_Finalize(void) __attribute__((alias("PMPI_Finalize")));
