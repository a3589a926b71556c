// Leaves MPI calls in ways that no list of unwinders or context switches would catch. The first
// argument names the way. Each makes 4 such calls, and a barrier after each.
#include <csetjmp>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <unistd.h>

#include "escapes.h"

static sigjmp_buf way_out;

static void *fail(void *)
{
    MPI_Comm_call_errhandler(MPI_COMM_WORLD, MPI_ERR_OTHER);
    return nullptr;
}

// From a signal handler, on a stack that lies above the call's.
static void by_signal()
{
    char other_stack[65536];
    stack_t stack = {other_stack, 0, sizeof(other_stack)};
    struct sigaction action = {};

    action.sa_handler = [](int) { siglongjmp(way_out, 1); };
    action.sa_flags = SA_ONSTACK;
    sigaltstack(&stack, nullptr);
    sigaction(SIGUSR2, &action, nullptr);
    leave = [] { raise(SIGUSR2); };
    if (sigsetjmp(way_out, 1)) // NOLINT(cert-err52-cpp): that is the point
        left++;
    else
        fail();
}

#ifdef __x86_64__
// Two fibers with a switch of their own, each of which yields to the other inside a call.
extern "C" void switch_fiber(void **from, void *to);
asm(".text\n.globl switch_fiber\nswitch_fiber:\n"
    "push %rbx; push %rbp; push %r12; push %r13; push %r14; push %r15\n"
    "mov %rsp, (%rdi); mov %rsi, %rsp\n"
    "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbp; pop %rbx; ret\n");

static void by_fibers()
{
    alignas(16) static void *stack[32768];
    static void *fibers[2];
    static int running;
    void (*other)() = [] {
        for (;;)
            fail();
    };

    leave = [] {
        running ^= 1;
        switch_fiber(&fibers[running ^ 1], fibers[running]);
    };
    if (!fibers[1]) {
        stack[32766] = reinterpret_cast<void *>(other);
        fibers[1] = &stack[32760];
    }
    fail();
    left++;
}
#endif

int main(int argc, char **argv)
{
    const struct {
        const char *name;
        void (*play)();
    } ways[] = {
        {"exception", by_exception},     {"signal", by_signal},
        {"thread_exit", by_thread_exit}, {"backtrace", by_backtrace},
#ifdef __x86_64__
        {"fibers", by_fibers},
#endif
    };

    start_with_handler();
    for (int round = 0; round < 4 * (argc - 1); round++) {
        for (const auto &way : ways)
            if (!std::strcmp(way.name, argv[1 + round / 4]))
                way.play();
        MPI_Barrier(MPI_COMM_WORLD);
    }
    std::printf("left %d\n", left);
    return MPI_Finalize();
}
