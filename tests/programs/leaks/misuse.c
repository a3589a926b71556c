/* One of each misuse of a handle, on each of two ranks. */
#include "expect_handles.h"

#define WORLD MPI_COMM_WORLD

static int out, in[3];

static void freed_while_active(void)
{
    MPI_Request request;

    COUNTED(MPI_Irecv(&in[0], 1, MPI_INT, 1 - rank, 0, WORLD, &request));
    FINDING("receive_freed_while_active", MPI_Request_free(&request));
    COUNTED(MPI_Barrier(WORLD));
    COUNTED(MPI_Send(&out, 1, MPI_INT, 1 - rank, 0, WORLD));

    COUNTED(MPI_Issend(&out, 1, MPI_INT, 1 - rank, 1, WORLD, &request));
    FINDING("send_freed_while_active", MPI_Request_free(&request));
    COUNTED(MPI_Recv(&in[1], 1, MPI_INT, 1 - rank, 1, WORLD, MPI_STATUS_IGNORE));
}

static void persistent(void)
{
    MPI_Request request;

    COUNTED(MPI_Send_init(&out, 1, MPI_INT, 1 - rank, 2, WORLD, &request));
    FINDING("persistent_never_started", MPI_Wait(&request, MPI_STATUS_IGNORE));
    COUNTED(MPI_Request_free(&request));

    FINDING("persistent_never_completed",
            MPI_Recv_init(&in[2], 1, MPI_INT, 1 - rank, 3, WORLD, &request));
    COUNTED(MPI_Start(&request));
    COUNTED(MPI_Ssend(&out, 1, MPI_INT, 1 - rank, 3, WORLD));
}

/* Both libraries survive this for a keyval. Whether they return an error differs. */
static void double_free(void)
{
    int keyval, copy;

    COUNTED(MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN));
    COUNTED(MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN));
    COUNTED(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN, &keyval, NULL));
    copy = keyval;
    COUNTED(MPI_Comm_free_keyval(&keyval));
    MPI_Comm_free_keyval(&copy);
    expect_kind("finding", "double_free", "MPI_Comm_free_keyval", __FILE__, __LINE__ - 1);
}

int main(void)
{
    start_mpi(2);
    freed_while_active();
    persistent();
    double_free();
    COUNTED(MPI_Barrier(WORLD));
    return finish_mpi();
}
