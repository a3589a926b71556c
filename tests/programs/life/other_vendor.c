/* With -DLIBRARY, an MPI for one process that mpitrace knows nothing of; without, its user. */
#include <unistd.h>

int MPI_Init(int *argc, char ***argv);
int MPI_Send(const void *buffer, int count, long type, int peer, int tag, long comm);
int MPI_Vendor_nap(int microseconds);
int MPI_Vendor_call(void (*callback)(int), int argument);
int MPI_Finalize(void);

#ifdef LIBRARY
#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */
int MPI_Init(int *argc, char ***argv)
{
    return usleep(1);
}

int MPI_Send(const void *buffer, int count, long type, int peer, int tag, long comm)
{
    return usleep(2);
}

int MPI_Vendor_nap(int microseconds)
{
    return usleep(microseconds);
}

int MPI_Vendor_call(void (*callback)(int), int argument)
{
    callback(argument);
    return 0;
}

int MPI_Finalize(void)
{
    return usleep(3);
}
/* NOLINTEND(misc-unused-parameters) */
#else
int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    for (int i = 0; i < 5; i++)
        MPI_Send(&argc, 1, 77, 0, 0, 88);
    MPI_Vendor_nap(20000);
    return MPI_Finalize();
}
#endif
