/*
 * With -DLIBRARY, an MPI that passes for MPICH and has none of its objects, as its descendants do.
 * Without, its user, which makes cheap calls until there is a file "end".
 */
#include "life/life.h"

int MPI_Init(int *argc, char ***argv);
int MPI_Barrier(int comm);
int MPI_Finalize(void);

#ifdef LIBRARY
int MPIR_Err_create_code(void);

int MPIR_Err_create_code(void)
{
    return 1;
}

int MPI_Init(int *argc, char ***argv)
{
    return !argc || !argv;
}

int MPI_Barrier(int comm)
{
    return usleep(100) || !comm;
}

int MPI_Finalize(void)
{
    return 0;
}
#else
int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    announce_ready(0);
    await_file("go");
    for (int round = 0; round < 500; round++)
        MPI_Barrier(1);
    return MPI_Finalize();
}
#endif
