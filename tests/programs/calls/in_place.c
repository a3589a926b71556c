/* Collectives with MPI_IN_PLACE on three ranks, with junk in every argument that it voids. */
#include "every_form.h"

#define WORLD MPI_COMM_WORLD
#define ROOT 2
#define JUNK_COUNT 12345
#define JUNK_TYPE MPI_DATATYPE_NULL

static int data[300];
static const count_t counts[] = {2, 3, 7};
static const displacement_t displacements[] = {0, 80, 160};

static void reductions(void)
{
    EVERY_FORM(20, rank == ROOT ? 20 : 0, Reduce, Ireduce, rank == ROOT ? MPI_IN_PLACE : data,
               rank == ROOT ? data : NULL, 5, MPI_INT, MPI_SUM, ROOT, WORLD);
    EVERY_FORM(24, 24, Allreduce, Iallreduce, MPI_IN_PLACE, data, 6, MPI_INT, MPI_SUM, WORLD);
    EVERY_FORM(28, 28, Scan, Iscan, MPI_IN_PLACE, data, 7, MPI_INT, MPI_SUM, WORLD);
    EVERY_FORM(32, rank ? 32 : 0, Exscan, Iexscan, MPI_IN_PLACE, data, 8, MPI_INT, MPI_SUM, WORLD);
    EVERY_FORM(108, 36, Reduce_scatter_block, Ireduce_scatter_block, MPI_IN_PLACE, data, 9, MPI_INT,
               MPI_SUM, WORLD);
}

static void rooted(void)
{
    const int is_root = rank == ROOT;
    void *buffer = is_root ? MPI_IN_PLACE : data;
    const count_t own = is_root ? JUNK_COUNT : counts[rank], four = is_root ? JUNK_COUNT : 4;
    MPI_Datatype type = is_root ? JUNK_TYPE : MPI_INT;

    EVERY_FORM(is_root ? 0 : 16, is_root ? 32 : 0, Gather, Igather, buffer, four, type, data + 20,
               4, MPI_INT, ROOT, WORLD);
    EVERY_FORM(is_root ? 0 : 4 * own, is_root ? 20 : 0, Gatherv, Igatherv, buffer, own, type,
               data + 20, counts, displacements, MPI_INT, ROOT, WORLD);
    EVERY_FORM(is_root ? 32 : 0, is_root ? 0 : 16, Scatter, Iscatter, data + 20, 4, MPI_INT, buffer,
               four, type, ROOT, WORLD);
    EVERY_FORM(is_root ? 20 : 0, is_root ? 0 : 4 * own, Scatterv, Iscatterv, data + 20, counts,
               displacements, MPI_INT, buffer, own, type, ROOT, WORLD);
}

static void all_to_all(void)
{
    const count_t pairwise[] = {1 + rank, 2 + rank, 3 + rank};
    const long to_others = 4 * (6 + 3 * rank - pairwise[rank]);
    const MPI_Datatype types[] = {MPI_INT, MPI_INT, MPI_INT};

    EVERY_FORM(12, 24, Allgather, Iallgather, MPI_IN_PLACE, JUNK_COUNT, JUNK_TYPE, data, 3, MPI_INT,
               WORLD);
    EVERY_FORM(4 * counts[rank], 48 - 4 * counts[rank], Allgatherv, Iallgatherv, MPI_IN_PLACE,
               JUNK_COUNT, MPI_DOUBLE, data, counts, displacements, MPI_INT, WORLD);
    EVERY_FORM(40, 40, Alltoall, Ialltoall, MPI_IN_PLACE, JUNK_COUNT, JUNK_TYPE, data, 5, MPI_INT,
               WORLD);
    EVERY_FORM(to_others, to_others, Alltoallv, Ialltoallv, MPI_IN_PLACE, NULL, NULL, JUNK_TYPE,
               data, pairwise, displacements, MPI_INT, WORLD);
    EVERY_FORM(to_others, to_others, Alltoallw, Ialltoallw, MPI_IN_PLACE, NULL, NULL, NULL, data,
               pairwise, displacements, types, WORLD);
}

int main(void)
{
    start_mpi(3);
    reductions();
    rooted();
    all_to_all();
    return finish_mpi();
}
