/* mpiP's use of MPI_Pcontrol: 2 barriers, 3 while it is off, and 4 more. */
#include <mpi.h>

static void barriers(int count)
{
    for (int i = 0; i < count; i++)
        MPI_Barrier(MPI_COMM_WORLD);
}

int main(int argc, char **argv)
{
    char in[8], out[8] = {0};
    MPI_Request request;
    MPI_Status status;

    MPI_Init(&argc, &argv);
    barriers(2);
    MPI_Pcontrol(0);
    barriers(3);
    MPI_Irecv(in, sizeof(in), MPI_BYTE, 0, 0, MPI_COMM_WORLD, &request);
    MPI_Send(out, sizeof(out), MPI_BYTE, 0, 0, MPI_COMM_WORLD);
    MPI_Pcontrol(1, "name");
    MPI_Wait(&request, &status);
    barriers(4);
    MPI_Pcontrol(2);
    MPI_Finalize();
    return 0;
}
