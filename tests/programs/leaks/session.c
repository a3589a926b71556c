/* A session beside the world model. */
#include "expect_handles.h"

int main(int argc, char **argv)
{
    start_twin(argc, argv, 1);
#if HAS_MPI_4_CALLS
    MPI_Session session;

    MAKE("session", MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session));
    RELEASE("session", MPI_Session_finalize(&session));
#endif
    return finish_mpi();
}
