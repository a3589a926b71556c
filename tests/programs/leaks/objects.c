/* Makes handles of most kinds on two ranks. Every MAKE yields a handle that no other one does. */
#include "expect_handles.h"

#define WORLD MPI_COMM_WORLD

static void combine(void *in, void *inout, int *count, MPI_Datatype *type)
{
    (void)in, (void)inout, (void)count, (void)type;
}

static void ignore_error(MPI_Comm *comm, int *error, ...)
{
    (void)comm, (void)error;
}

static void datatypes_and_ops(void)
{
    MPI_Datatype types[5];
    MPI_Op op;

    for (int i = 0; i < 3; i++)
        MAKE("datatype", MPI_Type_vector(2 + i, 1, 2, MPI_INT, &types[i]));
    MAKE("datatype", MPI_Type_contiguous(2, types[0], &types[3]));
    MAKE("datatype", MPI_Type_dup(MPI_INT, &types[4]));
    for (int i = 0; i < 5; i++)
        RELEASE("datatype", MPI_Type_free(&types[i]));
    MAKE("op", MPI_Op_create(combine, 1, &op));
    RELEASE("op", MPI_Op_free(&op));
}

static void communicators_and_groups(void)
{
    MPI_Comm reversed, alone, inter, comms[6];
    MPI_Request request;
    MPI_Group both, first;

    MAKE("communicator", MPI_Comm_split(WORLD, 0, -rank, &reversed));
    MAKE("communicator", MPI_Comm_split(WORLD, rank, 0, &alone));
    MAKE("communicator", MPI_Intercomm_create(alone, 0, WORLD, 1 - rank, 0, &inter));
    MAKE("group", MPI_Comm_group(reversed, &both));
    MAKE("group", MPI_Group_incl(both, 1, (int[]){0}, &first));
    MAKE("communicator", MPI_Intercomm_merge(inter, rank, &comms[0]));
    MAKE("communicator", MPI_Comm_dup(WORLD, &comms[1]));
    MAKE("communicator", MPI_Comm_create(WORLD, both, &comms[2]));
    MAKE("communicator", MPI_Cart_create(WORLD, 1, &size, (int[]){1}, 0, &comms[3]));
    MAKE("communicator",
         MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &comms[4]));
    MAKE("communicator", MPI_Comm_idup(WORLD, &comms[5], &request));
    COUNTED(MPI_Wait(&request, MPI_STATUS_IGNORE));
    for (int i = 0; i < 6; i++)
        RELEASE("communicator", MPI_Comm_free(&comms[i]));
    RELEASE("group", MPI_Group_free(&first));
    RELEASE("group", MPI_Group_free(&both));
    RELEASE("communicator", MPI_Comm_free(&inter));
    RELEASE("communicator", MPI_Comm_free(&alone));
    RELEASE("communicator", MPI_Comm_disconnect(&reversed));
}

static void local_objects(void)
{
    MPI_Errhandler handler;
    MPI_Info info, copy;
    int keyvals[2];
    void *blocks[2];

    MAKE("info", MPI_Info_create(&info));
    MAKE("info", MPI_Info_dup(info, &copy));
    RELEASE("info", MPI_Info_free(&info));
    RELEASE("info", MPI_Info_free(&copy));
    MAKE("keyval", MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, keyvals, NULL));
    MAKE("keyval",
         MPI_Type_create_keyval(MPI_TYPE_DUP_FN, MPI_TYPE_NULL_DELETE_FN, keyvals + 1, NULL));
    RELEASE("keyval", MPI_Comm_free_keyval(&keyvals[0]));
    RELEASE("keyval", MPI_Type_free_keyval(&keyvals[1]));
    MAKE("errhandler", MPI_Comm_create_errhandler(ignore_error, &handler));
    RELEASE("errhandler", MPI_Errhandler_free(&handler));
    for (int i = 0; i < 2; i++)
        MAKE("memory", MPI_Alloc_mem(1000 + 24 * i, MPI_INFO_NULL, &blocks[i]));
    for (int i = 0; i < 2; i++)
        RELEASE("memory", MPI_Free_mem(blocks[i]));
}

static void files_and_windows(void)
{
    MPI_File file;
    MPI_Win win;
    int *base;

    MAKE("file",
         MPI_File_open(WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file));
    RELEASE("file", MPI_File_close(&file));
    /* MPICH's MPI_Finalize crashes on a leaked window that is registered with UCX. */
    MAKE("window", MPI_Win_allocate_shared(64, 4, MPI_INFO_NULL, WORLD, &base, &win));
    RELEASE("window", MPI_Win_free(&win));
}

static void matched_message(void)
{
    MPI_Message message;
    int value = 0;

    COUNTED(MPI_Send(&value, 1, MPI_INT, 1 - rank, 0, WORLD));
    MAKE("message", MPI_Mprobe(1 - rank, 0, WORLD, &message, MPI_STATUS_IGNORE));
    RELEASE("message", MPI_Mrecv(&value, 1, MPI_INT, &message, MPI_STATUS_IGNORE));
}

int main(int argc, char **argv)
{
    start_twin(argc, argv, 2);
    datatypes_and_ops();
    communicators_and_groups();
    local_objects();
    files_and_windows();
    matched_message();
    return finish_mpi();
}
