/* Makes each sort of request on two ranks. The leaked ones finish, but are never waited for. */
#include "expect_handles.h"

#define WORLD MPI_COMM_WORLD
#define WAIT(request) MPI_Wait(request, MPI_STATUS_IGNORE)

static int out[4], in[4];

static void await_without_freeing(MPI_Request request)
{
    for (int done = 0; !done; pause_polling())
        COUNTED(MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE));
}

static void point_to_point(void)
{
    MPI_Request send, receive;

    MAKE("request", MPI_Irecv(in, 4, MPI_INT, 1 - rank, 0, WORLD, &receive));
    MAKE("request", MPI_Issend(out, 4, MPI_INT, 1 - rank, 0, WORLD, &send));
    await_without_freeing(receive);
    await_without_freeing(send);
    RELEASE("request", WAIT(&receive));
    RELEASE("request", WAIT(&send));
}

/* Small sends all get one handle, so only the variable tells which of them was completed. */
static void shared_handles(void)
{
    static MPI_Request first, second, third;

    NOTED("made", "request", MPI_Isend(out, 1, MPI_INT, 1 - rank, 1, WORLD, &first));
    MAKE("request", MPI_Isend(out, 1, MPI_INT, 1 - rank, 1, WORLD, &second));
    NOTED("made", "request", MPI_Isend(out, 1, MPI_INT, 1 - rank, 1, WORLD, &third));
    for (int i = 0; i < 3; i++)
        COUNTED(MPI_Recv(in, 1, MPI_INT, 1 - rank, 1, WORLD, MPI_STATUS_IGNORE));
    NOTED("freed", "request", WAIT(&first));
    NOTED("freed", "request", WAIT(&third));
    RELEASE("request", WAIT(&second));
}

static void persistent(void)
{
    MPI_Request request;

    MAKE("request", MPI_Send_init(out, 1, MPI_INT, 1 - rank, 2, WORLD, &request));
    for (int round = 0; round < 3; round++) {
        COUNTED(MPI_Start(&request));
        COUNTED(MPI_Recv(in, 1, MPI_INT, 1 - rank, 2, WORLD, MPI_STATUS_IGNORE));
        COUNTED(WAIT(&request));
    }
    RELEASE("request", MPI_Request_free(&request));
}

static void collective_and_file(void)
{
    MPI_Request request;
    MPI_File file;

    MAKE("request", MPI_Iallreduce(out, in, 4, MPI_INT, MPI_SUM, WORLD, &request));
    await_without_freeing(request);
    RELEASE("request", WAIT(&request));

    COUNTED(MPI_File_open(WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file));
    /* Empty, since ROMIO makes no progress in MPI_Request_get_status. */
    MAKE("request", MPI_File_iwrite_at(file, 0, out, 0, MPI_INT, &request));
    RELEASE("request", WAIT(&request));
    COUNTED(MPI_File_close(&file));
}

static void one_sided(void)
{
    MPI_Request request;
    MPI_Win win;
    int *base;

    COUNTED(MPI_Win_allocate(16, 4, MPI_INFO_NULL, WORLD, &base, &win));
    COUNTED(MPI_Win_lock_all(0, win));
    MAKE("request", MPI_Rput(out, 4, MPI_INT, 1 - rank, 0, 4, MPI_INT, win, &request));
    RELEASE("request", WAIT(&request));
    COUNTED(MPI_Win_unlock_all(win));
    COUNTED(MPI_Win_free(&win));
}

static int query(void *state, MPI_Status *status)
{
    (void)state;
    MPI_Status_set_cancelled(status, 0);
    return MPI_Status_set_elements(status, MPI_BYTE, 0);
}

static int release(void *state)
{
    (void)state;
    return MPI_SUCCESS;
}

static int cancel(void *state, int complete)
{
    (void)state, (void)complete;
    return MPI_SUCCESS;
}

static void generalized(void)
{
    MPI_Request request;

    MAKE("request", MPI_Grequest_start(query, release, cancel, NULL, &request));
    COUNTED(MPI_Grequest_complete(request));
    RELEASE("request", WAIT(&request));
}

int main(int argc, char **argv)
{
    start_twin(argc, argv, 2);
    point_to_point();
    shared_handles();
    persistent();
    collective_and_file();
    one_sided();
    generalized();
    return finish_mpi();
}
