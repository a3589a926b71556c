/* Rank 1 is 100 ms late for each of three collective file calls, and next to nothing is written. */
#include <mpi.h>
#include <unistd.h>

static void delay(int rank)
{
    if (rank == 1)
        usleep(100000);
}

int main(void)
{
    MPI_Comm copy;
    MPI_File file;
    int rank;

    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    MPI_Comm_set_name(copy, "writers");
    delay(rank);
    MPI_File_open(copy, "data", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    MPI_Comm_free(&copy);
    delay(rank);
    MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
    MPI_File_write_at(file, rank, &rank, 1, MPI_INT, MPI_STATUS_IGNORE);
    delay(rank);
#if MPI_VERSION >= 4
    if (rank == 1)
        MPI_File_write_at_all_c(file, 2, &rank, 1, MPI_INT, MPI_STATUS_IGNORE);
    else
#endif
        MPI_File_write_at_all(file, 2 + !rank, &rank, 1, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
    return MPI_Finalize();
}
