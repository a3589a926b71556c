/* Calls that the program makes from a callback are its own, though they nest in another call. */
#include "expect.h"

static int reduce_on_delete(MPI_Comm comm, int keyval, void *value, void *state)
{
    int out[3] = {0}, in[3];

    (void)comm, (void)keyval, (void)value, (void)state;
    EXPECT(12, 12, MPI_Allreduce(out, in, 3, MPI_INT, MPI_SUM, MPI_COMM_WORLD));
    return MPI_SUCCESS;
}

static void synchronize_on_error(MPI_Comm *comm, int *error, ...)
{
    (void)error;
    COUNTED(MPI_Barrier(*comm));
}

int main(void)
{
    MPI_Errhandler handler;
    MPI_Comm comm;
    int keyval;

    start_mpi(2);
    COUNTED(MPI_Comm_dup(MPI_COMM_WORLD, &comm));
    COUNTED(MPI_Comm_create_errhandler(synchronize_on_error, &handler));
    COUNTED(MPI_Comm_set_errhandler(comm, handler));
    COUNTED(MPI_Comm_call_errhandler(comm, MPI_ERR_OTHER));
    COUNTED(MPI_Errhandler_free(&handler));

    COUNTED(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, reduce_on_delete, &keyval, NULL));
    COUNTED(MPI_Comm_set_attr(comm, keyval, NULL));
    COUNTED(MPI_Comm_free(&comm));
    /* MPI_Finalize deletes this one. */
    COUNTED(MPI_Comm_set_attr(MPI_COMM_SELF, keyval, NULL));
    return finish_mpi();
}
