/* A correct program on two ranks, made of the cases that mislead a leak checker. */
#include "expect.h"

#define WORLD MPI_COMM_WORLD
#define SELF MPI_COMM_SELF

static int out[4], in[4];
static MPI_Comm freed_at_finalize;
static MPI_Datatype type_freed_at_finalize;

/* Most of these get one shared handle, which is then completed through a copy. */
static void shared_requests(void)
{
    MPI_Request requests[8], made;

    for (int i = 0; i < 3; i++) {
        COUNTED(MPI_Isend(out, 1, MPI_INT, 1 - rank, 0, WORLD, &made));
        requests[i] = made;
    }
    COUNTED(MPI_Isend(out, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &requests[3]));
    COUNTED(MPI_Irecv(in, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &requests[4]));
    COUNTED(MPI_Ibarrier(SELF, &requests[5]));
    COUNTED(MPI_Ibcast(out, 0, MPI_INT, 0, WORLD, &requests[6]));
    requests[7] = MPI_REQUEST_NULL;
    for (int i = 0; i < 3; i++)
        COUNTED(MPI_Recv(in, 1, MPI_INT, 1 - rank, 0, WORLD, MPI_STATUS_IGNORE));
    COUNTED(MPI_Waitall(8, requests, MPI_STATUSES_IGNORE));
    COUNTED(MPI_Waitall(8, requests, MPI_STATUSES_IGNORE));
}

static void persistent_and_cancelled_requests(void)
{
    MPI_Request request;

    COUNTED(MPI_Send_init(out, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &request));
    COUNTED(MPI_Start(&request));
    COUNTED(MPI_Wait(&request, MPI_STATUS_IGNORE));
    COUNTED(MPI_Wait(&request, MPI_STATUS_IGNORE));
    COUNTED(MPI_Request_free(&request));
    COUNTED(MPI_Recv_init(in, 1, MPI_INT, 1 - rank, 9, WORLD, &request));
    COUNTED(MPI_Request_free(&request));
    COUNTED(MPI_Irecv(in, 1, MPI_INT, 1 - rank, 9, WORLD, &request));
    COUNTED(MPI_Cancel(&request));
    COUNTED(MPI_Wait(&request, MPI_STATUS_IGNORE));
}

static void groups_returned_twice(void)
{
    MPI_Group groups[6], empty;
    MPI_Request request;
    MPI_Comm comm;

    COUNTED(MPI_Comm_idup(WORLD, &comm, &request));
    COUNTED(MPI_Wait(&request, MPI_STATUS_IGNORE));
    COUNTED(MPI_Comm_group(WORLD, &groups[0]));
    COUNTED(MPI_Comm_group(WORLD, &groups[1]));
    COUNTED(MPI_Comm_group(comm, &groups[2]));
    COUNTED(MPI_Group_union(groups[0], groups[0], &groups[3]));
    COUNTED(MPI_Group_excl(groups[0], 0, in, &groups[4]));
    COUNTED(MPI_Group_incl(groups[0], 0, in, &groups[5]));
    /* MPI_GROUP_EMPTY may be freed, as above, but need not be. */
    COUNTED(MPI_Group_difference(groups[0], groups[1], &empty));
    REQUIRE(empty == MPI_GROUP_EMPTY);
    for (int i = 0; i < 6; i++)
        COUNTED(MPI_Group_free(&groups[i]));
    COUNTED(MPI_Comm_free(&comm));
}

static void ignore_error(MPI_Comm *comm, int *error, ...)
{
    (void)comm, (void)error;
}

static void error_handlers(void)
{
    MPI_Errhandler own, again, predefined;

    COUNTED(MPI_Comm_get_errhandler(WORLD, &predefined));
    COUNTED(MPI_Comm_create_errhandler(ignore_error, &own));
    COUNTED(MPI_Comm_set_errhandler(WORLD, own));
    COUNTED(MPI_Comm_get_errhandler(WORLD, &again));
    COUNTED(MPI_Errhandler_free(&own));
    COUNTED(MPI_Errhandler_free(&again));
    /* The program has no reference left, but the communicator can hand out another. */
    COUNTED(MPI_Comm_get_errhandler(WORLD, &again));
    COUNTED(MPI_Errhandler_free(&again));
    COUNTED(MPI_Comm_set_errhandler(WORLD, predefined));
    COUNTED(MPI_Errhandler_free(&predefined));
}

static void datatypes(void)
{
    MPI_Datatype member, outer, contents[3], unowned;
    MPI_Aint addresses[3];
    int integers[4];

    COUNTED(MPI_Type_contiguous(2, MPI_INT, &member));
    COUNTED(MPI_Type_create_struct(3, (int[]){1, 1, 1}, (MPI_Aint[]){0, 8, 16},
                                   (MPI_Datatype[]){member, MPI_INT, MPI_DOUBLE_INT}, &outer));
    COUNTED(MPI_Type_get_contents(outer, 4, 3, 3, integers, addresses, contents));
    COUNTED(MPI_Type_free(&contents[0]));
    COUNTED(MPI_Type_free(&member));
    COUNTED(MPI_Type_free(&outer));
    for (int i = 0; i < 2; i++)
        COUNTED(MPI_Type_create_f90_real(6, 30, &unowned));
    MPI_Type_match_size(MPI_TYPECLASS_INTEGER, 4, &unowned);
}

static void null_and_reused_handles(void)
{
    MPI_Message message;
    MPI_Comm comm;
    int found;

    COUNTED(MPI_Comm_split(WORLD, MPI_UNDEFINED, 0, &comm));
    COUNTED(MPI_Mprobe(MPI_PROC_NULL, 0, WORLD, &message, MPI_STATUS_IGNORE));
    COUNTED(MPI_Improbe(1 - rank, 99, WORLD, &found, &message, MPI_STATUS_IGNORE));
    for (int i = 0; i < 5; i++) {
        COUNTED(MPI_Comm_dup(SELF, &comm));
        COUNTED(MPI_Comm_free(&comm));
    }
}

/* ROMIO makes communicators, ops, infos and keyvals of its own, and keeps some to the end. */
static void file_views(void)
{
    MPI_Datatype pair, etype, filetype;
    char representation[MPI_MAX_DATAREP_STRING];
    MPI_Offset start;
    MPI_Group group;
    MPI_Info info;
    MPI_File file;

    COUNTED(MPI_File_open(WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file));
    COUNTED(MPI_Type_vector(2, 1, 2, MPI_INT, &pair));
    COUNTED(MPI_Type_commit(&pair));
    COUNTED(MPI_File_set_view(file, 64 * rank, MPI_INT, pair, "native", MPI_INFO_NULL));
    COUNTED(MPI_Type_free(&pair));
    COUNTED(MPI_File_write_all(file, out, 4, MPI_INT, MPI_STATUS_IGNORE));
    COUNTED(MPI_File_get_view(file, &start, &etype, &filetype, representation));
    COUNTED(MPI_Type_free(&filetype));
    COUNTED(MPI_File_get_group(file, &group));
    COUNTED(MPI_Group_free(&group));
    COUNTED(MPI_File_get_info(file, &info));
    COUNTED(MPI_Info_free(&info));
    COUNTED(MPI_File_close(&file));
}

static int clean_up(MPI_Comm comm, int keyval, void *value, void *state)
{
    (void)comm, (void)value, (void)state;
    COUNTED(MPI_Comm_free(&freed_at_finalize));
    COUNTED(MPI_Type_free(&type_freed_at_finalize));
    COUNTED(MPI_Comm_free_keyval(&keyval));
    return MPI_SUCCESS;
}

static void finalize_callback(void)
{
    int keyval;

    COUNTED(MPI_Comm_dup(WORLD, &freed_at_finalize));
    COUNTED(MPI_Type_dup(MPI_INT, &type_freed_at_finalize));
    COUNTED(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, clean_up, &keyval, NULL));
    COUNTED(MPI_Comm_set_attr(SELF, keyval, NULL));
}

int main(void)
{
    start_mpi(2);
    shared_requests();
    persistent_and_cancelled_requests();
    groups_returned_twice();
    error_handlers();
    datatypes();
    null_and_reused_handles();
    file_views();
    finalize_callback();
    return finish_mpi();
}
