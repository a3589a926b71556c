// Leaves a hot call from its error handler, in several ways. Only the tag makes the call fail.
#define OMPI_SKIP_MPICXX
#include <csetjmp>
#include <cstdio>
#include <execinfo.h>
#include <initializer_list>
#include <mpi.h>
#include <pthread.h>
#include <ucontext.h>

static void (*leave)();
static int calls, left;

static void on_error(MPI_Comm *, int *, ...)
{
    leave();
}

static __attribute__((noinline)) int send_with(int tag)
{
    calls++;
    return MPI_Send(nullptr, 0, MPI_INT, MPI_PROC_NULL, tag, MPI_COMM_WORLD) != MPI_SUCCESS;
}

static void *fail(void * = nullptr)
{
    for (int i = 1000; i >= -1; i--)
        send_with(i < 0 ? -7 : 0);
    return nullptr;
}

static void by_exception()
{
    leave = [] { throw 1; };
    try {
        fail();
    } catch (int) {
        left++;
    }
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

static void by_thread_exit()
{
    pthread_t thread;

    leave = [] { pthread_exit(&left); };
    pthread_create(&thread, nullptr, fail, nullptr);
    left += !pthread_join(thread, nullptr);
}

static void by_backtrace()
{
    static int depth_within;
    void *frames[64];

    leave = [] {
        void *within[64];

        depth_within = backtrace(within, 64);
    };
    fail();
    left += depth_within > backtrace(frames, 64) + 1;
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

int main(int argc, char **argv)
{
    MPI_Errhandler handler;
    int provided;

    MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &provided);
    MPI_Comm_create_errhandler(on_error, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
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
