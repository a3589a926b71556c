/* A job that uses a session and never calls MPI_Init. */
#include "expect.h"

int main(void)
{
#if HAS_MPI_4_CALLS
    int out[3] = {0}, in[9];
    MPI_Session session;
    MPI_Status status;
    MPI_Group group;
    MPI_Comm comm;

    COUNTED(MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session));
    COUNTED(MPI_Group_from_session_pset(session, "mpi://WORLD", &group));
    COUNTED(MPI_Comm_create_from_group(group, "test", MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm));
    learn_rank(comm, 2);
    EXPECT(12, 12,
           MPI_Sendrecv(out, 3, MPI_INT, 1 - rank, 0, in, 9, MPI_INT, 1 - rank, 0, comm, &status));
    expect_message(1 - rank, 12);
    EXPECT(8, 8, MPI_Allreduce(out, in, 2, MPI_INT, MPI_SUM, comm));
    COUNTED(MPI_Comm_free(&comm));
    COUNTED(MPI_Group_free(&group));
    COUNTED(MPI_Session_finalize(&session));
#endif
    return 0;
}
