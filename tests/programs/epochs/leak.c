/* Leaks one communicator. With an argument, it never begins MPI, and runs that program instead. */
#include <mpi.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    MPI_Comm copy;

    if (argc > 1)
        return execvp(argv[1], &argv[1]) ? 9 : 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    MPI_Finalize();
    return 0;
}
