/* No operation here touches its buffer after the fault, so the faulty program survives. */
#include <sys/mman.h>

#include "buffers/cases.h"

static MPI_Request request;

static void abandon(void)
{
    MPI_Cancel(&request);
    WAIT(request);
}

CASE(free_of_a_send)
{
    double *block = calloc(4, sizeof(double));

    MPI_Isend(block, 4, MPI_DOUBLE, peer, 0, WORLD, &request); /* posts */
    drain();
    TOO_EARLY(free(block), WAIT(request)); /* buffer_freed */
}

CASE(free_of_the_block_around_a_receive)
{
    double *block = calloc(100, sizeof(double)), *volatile neighbour = calloc(100, sizeof(double));

    MPI_Irecv(block + 99, 1, MPI_DOUBLE, peer, 0, WORLD, &request); /* posts */
    free(neighbour);
    TOO_EARLY(free(block), abandon()); /* buffer_freed */
}

CASE(free_of_a_mapped_block)
{
    double *block = calloc(1 << 23, sizeof(double));

    MPI_Irecv(block + 5000, 9, MPI_DOUBLE, peer, 0, WORLD, &request); /* posts */
    TOO_EARLY(free(block), abandon());                                /* buffer_freed */
}

/* By then the line's posts no longer wait for the tracer, as a rule. */
CASE(free_late_in_a_loop)
{
    for (volatile int round = 0; round < 60; round++) {
        double *block = calloc(2000, sizeof(double));

        MPI_Irecv(block, 2000, MPI_DOUBLE, peer, 0, WORLD, &request); /* posts */
        MPI_Cancel(&request);
        if (!faulty || round != 50)
            WAIT(request);
        free(block); /* buffer_freed */
        WAIT(request);
    }
}

CASE(growth_of_a_receive)
{
    double *block = calloc(4, sizeof(double)), *volatile grown;

    MPI_Irecv(block, 4, MPI_DOUBLE, peer, 0, WORLD, &request); /* posts */
    TOO_EARLY(grown = realloc(block, 8000), abandon());        /* buffer_freed */
    free(grown);
}

CASE(free_mem)
{
    double *block;

    MPI_Alloc_mem(800, MPI_INFO_NULL, &block);
    MPI_Irecv(block + 50, 1, MPI_DOUBLE, peer, 0, WORLD, &request); /* posts */
    TOO_EARLY(MPI_Free_mem(block), abandon());                      /* buffer_freed */
}

CASE(unmapping)
{
    size_t page = getpagesize();
    char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    MPI_Irecv(pages + page + 8, 1, MPI_DOUBLE, peer, 0, WORLD, &request); /* posts */
    munmap(pages, page);
    TOO_EARLY(munmap(pages + page, 1), abandon()); /* buffer_unmapped */
}

static __attribute__((noinline)) void send_a_local(void)
{
    double local[3] = {1, 2, 3};

    MPI_Isend(local, 3, MPI_DOUBLE, peer, 0, WORLD, &request); /* posts */
    drain();
    if (!faulty)
        WAIT(request);
}

CASE(return_from_a_send)
{
    send_a_local(); /* buffer_out_of_scope */
    WAIT(request);
}

static __attribute__((noinline)) void receive_into(double *buffer)
{
    MPI_Irecv(buffer, 1, MPI_DOUBLE, peer, 0, WORLD, &request); /* posts */
}

static __attribute__((noinline)) void lend_a_local(void)
{
    double local[512];

    receive_into(local);
    if (!faulty)
        abandon();
}

/* The frame that counts is the buffer's, not that of the call. */
CASE(return_from_a_receive)
{
    lend_a_local(); /* buffer_out_of_scope */
    if (faulty)
        abandon();
}

int main(int argc, char **argv)
{
    static void (*const cases[])(void) = {
        free_of_a_send,
        free_of_the_block_around_a_receive,
        free_of_a_mapped_block,
        free_late_in_a_loop,
        growth_of_a_receive,
        free_mem,
        unmapping,
        return_from_a_send,
        return_from_a_receive,
        NULL,
    };

    return run_cases(argc, argv, cases);
}
