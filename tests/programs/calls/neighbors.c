/* Neighbourhood collectives on three ranks, over each kind of topology. */
#include "every_form.h"

#define WORLD MPI_COMM_WORLD
#define MAX_DEGREE 4

struct side {
    int degree;
    int ranks[MAX_DEGREE];
};

/* Block i holds counts[i] integers, even where the neighbour is MPI_PROC_NULL. */
struct blocks {
    count_t counts[MAX_DEGREE];
    long real_count, real_bytes;
};

static int out[200], in[200];

static struct blocks blocks_for(const struct side *side, int least)
{
    struct blocks blocks = {0};

    for (int i = 0; i < side->degree; i++) {
        const int is_real = side->ranks[i] != MPI_PROC_NULL;

        blocks.counts[i] = is_real ? least + side->ranks[i] : 9;
        blocks.real_count += is_real;
        blocks.real_bytes += is_real * 4 * blocks.counts[i];
    }
    return blocks;
}

static void exchange_and_free(MPI_Comm comm, const struct side *from, const struct side *to)
{
    static const displacement_t at[] = {0, 10, 20, 30};
    static const MPI_Aint byte_at[] = {0, 40, 80, 120};
    const MPI_Datatype types[] = {MPI_INT, MPI_INT, MPI_INT, MPI_INT};
    const struct blocks sent = blocks_for(to, 1 + rank), received = blocks_for(from, 1 + rank);
    const struct blocks gathered = blocks_for(from, 1);
    const int sends = sent.real_count > 0;

    EVERY_FORM(sends * 12, 12 * received.real_count, Neighbor_allgather, Ineighbor_allgather, out,
               3, MPI_INT, in, 3, MPI_INT, comm);
    EVERY_FORM(sends * 4 * (1 + rank), gathered.real_bytes, Neighbor_allgatherv,
               Ineighbor_allgatherv, out, 1 + rank, MPI_INT, in, gathered.counts, at, MPI_INT,
               comm);
    EVERY_FORM(20 * sent.real_count, 20 * received.real_count, Neighbor_alltoall,
               Ineighbor_alltoall, out, 5, MPI_INT, in, 5, MPI_INT, comm);
    EVERY_FORM(sent.real_bytes, received.real_bytes, Neighbor_alltoallv, Ineighbor_alltoallv, out,
               sent.counts, at, MPI_INT, in, received.counts, at, MPI_INT, comm);
    EVERY_FORM(sent.real_bytes, received.real_bytes, Neighbor_alltoallw, Ineighbor_alltoallw, out,
               sent.counts, byte_at, types, in, received.counts, byte_at, types, comm);
    COUNTED(MPI_Comm_free(&comm));
}

static void exchange_on_grid(MPI_Comm comm, int dimensions)
{
    struct side side = {.degree = 2 * dimensions};

    for (int i = 0; i < dimensions; i++)
        MPI_Cart_shift(comm, i, 1, &side.ranks[2 * i], &side.ranks[2 * i + 1]);
    exchange_and_free(comm, &side, &side);
}

static void grids(void)
{
    MPI_Comm open_grid, line, ring;

    COUNTED(MPI_Cart_create(WORLD, 2, (int[]){1, 3}, (int[]){0, 0}, 0, &open_grid));
    COUNTED(MPI_Cart_sub(open_grid, (int[]){0, 1}, &line));
    COUNTED(MPI_Cart_create(WORLD, 1, (int[]){3}, (int[]){1}, 0, &ring));
    exchange_on_grid(open_grid, 2);
    exchange_on_grid(line, 1);
    exchange_on_grid(ring, 1);
}

static void star_graph(void)
{
    const struct side sides[] = {{2, {1, 2}}, {1, {0}}, {1, {0}}};
    MPI_Comm comm;

    COUNTED(MPI_Graph_create(WORLD, 3, (int[]){2, 3, 4}, (int[]){1, 2, 0, 0}, 0, &comm));
    exchange_and_free(comm, &sides[rank], &sides[rank]);
}

/* Each rank sends to the higher ones. */
static void directed_graphs(void)
{
    const int weights[] = {1, 1};
    struct side from = {rank, {0, 1}}, to = {2 - rank, {rank + 1, 2}};
    int unused[MAX_DEGREE], weighted;
    MPI_Comm comm, copy;

    COUNTED(MPI_Dist_graph_create_adjacent(WORLD, from.degree, from.ranks, weights, to.degree,
                                           to.ranks, weights, MPI_INFO_NULL, 0, &comm));
    COUNTED(MPI_Comm_dup(comm, &copy));
    exchange_and_free(comm, &from, &to);
    exchange_and_free(copy, &from, &to);

    COUNTED(MPI_Dist_graph_create(WORLD, 1, &rank, &to.degree, to.ranks, weights, MPI_INFO_NULL, 0,
                                  &comm));
    COUNTED(MPI_Dist_graph_neighbors_count(comm, &from.degree, &to.degree, &weighted));
    MPI_Dist_graph_neighbors(comm, from.degree, from.ranks, unused, to.degree, to.ranks, unused);
    exchange_and_free(comm, &from, &to);
}

int main(void)
{
    start_mpi(3);
    grids();
    star_graph();
    directed_graphs();
    return finish_mpi();
}
