/* Page faults before and after calls too frequent for probes. With an argument, it then waits. */
#include <mpi.h>
#include <pthread.h>
#include <sys/wait.h>

#include <mpitrace.h>

#include "life/life.h"
#include "touch.h"

#ifndef CALLS
#define CALLS 1000000
#endif

static void *worker(void *unused)
{
    touch(4000);
    return unused;
}

static void touch_in(const char *region, long pages)
{
    mpitrace_region_begin(region);
    touch(pages);
    mpitrace_region_end();
}

int main(int argc, char **argv)
{
    pthread_t thread;
    int provided;

    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    touch_in("both", 1000);
    for (int i = 0; i < CALLS; i++)
        MPI_Barrier(MPI_COMM_SELF);
    touch_in("both", 2000);
    touch_in("late", 8000);
    pthread_create(&thread, NULL, worker, NULL);
    pthread_join(thread, NULL);
    if (!fork()) {
        touch(16000);
        _exit(0);
    }
    wait(NULL);
    if (argc > 1) {
        announce_ready(0);
        pause();
    }
    return MPI_Finalize();
}
