// Leaves an MPI call through its error handler, in each way that is not a return.
// An argument names a file to wait for first.
#define OMPI_SKIP_MPICXX
#include <csetjmp>
#include <cstdio>
#include <mpi.h>
#include <stdexcept>
#include <ucontext.h>

#include "life.h"

static enum {
    THROW,
    JUMP,
    SWAP
} way;
static std::jmp_buf landing;
static ucontext_t main_context, side_context;

static void on_error(MPI_Comm *, int *, ...)
{
    if (way == THROW)
        throw std::runtime_error("thrown");
    if (way == JUMP)
        std::longjmp(landing, 1);
    swapcontext(&side_context, &main_context);
}

static void fail()
{
    MPI_Comm_call_errhandler(MPI_COMM_WORLD, MPI_ERR_OTHER);
    std::fputs("returned\n", stdout);
}

__attribute__((noinline)) static void barrier_from_deeper()
{
    volatile char padding[4096] = {0};

    MPI_Barrier(MPI_COMM_SELF);
    padding[0] = padding[1];
}

int main(int argc, char **argv)
{
    static char side_stack[1 << 18];
    MPI_Errhandler handler;

    if (argc > 1)
        await_file(argv[1]);
    MPI_Init(&argc, &argv);
    MPI_Comm_create_errhandler(on_error, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    try {
        fail();
    } catch (const std::runtime_error &error) {
        std::puts(error.what());
    }
    barrier_from_deeper();

    way = JUMP;
    if (setjmp(landing))
        std::fputs("jumped\n", stdout);
    else
        fail();
    barrier_from_deeper();

    way = SWAP;
    getcontext(&side_context);
    side_context.uc_stack = {side_stack, 0, sizeof(side_stack)};
    side_context.uc_link = &main_context;
    makecontext(&side_context, fail, 0);
    swapcontext(&main_context, &side_context);
    barrier_from_deeper();
    swapcontext(&main_context, &side_context);
    barrier_from_deeper();
    return MPI_Finalize();
}
