/* Three ranks make communicators in every way that their ids must survive. */
#include <mpi.h>

#define SHORT_LIVED 3000

static int rank;

static void use(MPI_Comm comm, const char *name, int barriers)
{
    MPI_Comm_set_name(comm, name);
    for (int i = 0; i < barriers; i++)
        MPI_Barrier(comm);
}

/* Rank 0 makes many, alone; so its handles also differ from those of the others from here on. */
static void make_short_lived(MPI_Comm half)
{
    MPI_Comm comm;

    for (int i = 0; rank == 0 && i < SHORT_LIVED; i++) {
        MPI_Comm_dup(half, &comm); /* short-lived */
        MPI_Barrier(comm);
        MPI_Comm_free(&comm);
    }
}

int main(int argc, char **argv)
{
    MPI_Comm half, comm, bridge;
    MPI_Request request;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_split(MPI_COMM_WORLD, rank > 0, 0, &half);
    use(half, rank ? "pair" : "single", 1);
    make_short_lived(half);

    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    use(comm, "first", 2);
    MPI_Comm_free(&comm);
    MPI_Comm_dup(MPI_COMM_WORLD, &comm); /* gets the handle of the first */
    use(comm, "second <&>\033[2J", 3);
    MPI_Comm_free(&comm);

    MPI_Comm_idup(MPI_COMM_WORLD, &comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE); // NOLINT(clang-analyzer-optin.mpi.MPI-Checker)
    use(comm, "idup", 4);

    MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, rank ? 0 : 1, 0, &bridge);
    use(bridge, rank ? "from pair" : "from single", 1);
    MPI_Intercomm_merge(bridge, rank > 0, &comm);
    use(comm, "merged", 5);
    return MPI_Finalize();
}
