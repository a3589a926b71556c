// Ways to leave an MPI call from its error handler. The includer says how the call fails.
#pragma once

#define OMPI_SKIP_MPICXX
#include <execinfo.h>
#include <mpi.h>
#include <pthread.h>

static void (*leave)();
static int left;

static void *fail(void * = nullptr);

static void on_error(MPI_Comm *, int *, ...)
{
    leave();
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

static void by_thread_exit()
{
    pthread_t thread;

    leave = [] { pthread_exit(&left); };
    pthread_create(&thread, nullptr, fail, nullptr);
    left += !pthread_join(thread, nullptr);
}

// It does not leave, but reads the return addresses, as a crash handler or a collector does.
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

static void start_with_handler()
{
    MPI_Errhandler handler;
    int provided;

    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided);
    MPI_Comm_create_errhandler(on_error, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
}
