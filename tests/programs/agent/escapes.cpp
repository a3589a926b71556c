// Leaves a hot call from its error handler, in several ways. Only the tag makes the call fail.
#include <csetjmp>
#include <cstdio>
#include <initializer_list>
#include <ucontext.h>

#include "escapes.h"

static int calls;

static __attribute__((noinline)) int send_with(int tag)
{
    calls++;
    return MPI_Send(nullptr, 0, MPI_INT, MPI_PROC_NULL, tag, MPI_COMM_WORLD) != MPI_SUCCESS;
}

static void *fail(void *)
{
    for (int i = 1000; i >= -1; i--)
        send_with(i < 0 ? -7 : 0);
    return nullptr;
}

static void by_longjmp()
{
    static std::jmp_buf way_out;

    // NOLINTBEGIN(cert-err52-cpp): that is the point
    leave = [] { std::longjmp(way_out, 1); };
    if (setjmp(way_out))
        left++;
    else
        fail();
    // NOLINTEND(cert-err52-cpp)
}

// The handler makes the same call itself.
static void by_nesting()
{
    leave = [] { left += !send_with(0); };
    fail();
}

// Two fibers, each of which yields to the other inside a call. The second ends last.
static void by_fibers()
{
    static char stack[1 << 18];
    static ucontext_t fibers[2];
    static int running;

    leave = [] {
        running ^= 1;
        swapcontext(&fibers[running ^ 1], &fibers[running]);
    };
    getcontext(&fibers[1]);
    fibers[1].uc_stack = {stack, 0, sizeof(stack)};
    fibers[1].uc_link = &fibers[0];
    makecontext(
        &fibers[1], [] { fail(); }, 0);
    running = 0;
    fail();
    leave();
    left++;
}

int main()
{
    start_with_handler();
    for (int i = 0; i < 50000; i++)
        send_with(0);
    for (auto play :
         {by_exception, by_longjmp, by_thread_exit, by_backtrace, by_nesting, by_fibers}) {
        for (int round = 0; round < 10; round++) {
            play();
            MPI_Barrier(MPI_COMM_WORLD);
        }
    }
    std::printf("%d %d\n", left, calls);
    return MPI_Finalize();
}
