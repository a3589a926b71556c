/* On four ranks, a peer is named by its world rank through any communicator. */
#include "expect.h"

#define WORLD MPI_COMM_WORLD

static char out[1 << 12], in[1 << 12];
static int message_bytes = 1;

/* Sends to each member. Sizes differ by communicator and member, so errors cannot cancel. */
static void greet_and_free(MPI_Comm comm, int count, const int *world_ranks)
{
    MPI_Request requests[4];
    MPI_Status statuses[4];

    for (int i = 0; i < count; i++) {
        EXPECT(message_bytes + i, 0,
               MPI_Isend(out, message_bytes + i, MPI_CHAR, i, 0, comm, &requests[i]));
        expect_message(world_ranks[i], message_bytes + i);
    }
    for (int i = 0, own; i < count; i++) {
        MPI_Comm_rank(comm, &own);
        EXPECT(0, message_bytes + own, MPI_Recv(in, sizeof(in), MPI_CHAR, i, 0, comm, statuses));
    }
    COUNTED(MPI_Waitall(count, requests, statuses));
    COUNTED(MPI_Comm_free(&comm));
    message_bytes *= 2;
}

static void intracommunicators(void)
{
    const int permuted[] = {2, 0, 3, 1}, half = rank / 2 * 2;
    MPI_Group world, group;
    MPI_Comm comm, copy;

    COUNTED(MPI_Comm_dup(WORLD, &comm));
    greet_and_free(comm, 4, (int[]){0, 1, 2, 3});
    COUNTED(MPI_Comm_dup(MPI_COMM_SELF, &comm));
    greet_and_free(comm, 1, &rank);
    COUNTED(MPI_Comm_split(WORLD, 0, -rank, &comm));
    greet_and_free(comm, 4, (int[]){3, 2, 1, 0});
    COUNTED(MPI_Comm_split(WORLD, rank % 2, rank, &comm));
    greet_and_free(comm, 2, (int[]){rank % 2, rank % 2 + 2});
    COUNTED(MPI_Comm_split(WORLD, half, rank, &comm));
    greet_and_free(comm, 2, (int[]){half, half + 1});

    COUNTED(MPI_Comm_group(WORLD, &world));
    COUNTED(MPI_Group_incl(world, 4, permuted, &group));
    COUNTED(MPI_Comm_create(WORLD, group, &comm));
    COUNTED(MPI_Group_free(&group));
    COUNTED(MPI_Group_free(&world));
    COUNTED(MPI_Comm_dup(comm, &copy));
    greet_and_free(comm, 4, permuted);
    greet_and_free(copy, 4, permuted);
}

/* World rank 1 faces the others, which are in reverse order. */
static void intercommunicators(void)
{
    const int alone = rank == 1;
    MPI_Comm local, inter, merged;

    COUNTED(MPI_Comm_split(WORLD, alone, -rank, &local));
    COUNTED(MPI_Intercomm_create(local, 0, WORLD, alone ? 3 : 1, 0, &inter));
    COUNTED(MPI_Intercomm_merge(inter, alone, &merged));
    COUNTED(MPI_Comm_free(&local));
    greet_and_free(inter, alone ? 3 : 1, alone ? (int[]){3, 2, 0} : (int[]){1});
    greet_and_free(merged, 4, (int[]){3, 2, 0, 1});
}

int main(void)
{
    start_mpi(4);
    intracommunicators();
    intercommunicators();
    return finish_mpi();
}
