/* Regions by mpitrace.h, before MPI_Init too; or without MPI, if SERIAL is defined. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include <mpitrace.h>

#ifdef SERIAL
#define BARRIER() ((void)0)
#else
#include <mpi.h>
#define BARRIER() MPI_Barrier(MPI_COMM_WORLD)
#endif

void in_library(void);

static void *worker(void *unused)
{
    mpitrace_region_begin("worker");
    mpitrace_region_end();
    return unused;
}

static void ordinary(void)
{
    pthread_t threads[3];

    mpitrace_region_begin("outer");
    for (int i = 0; i < 3; i++)
        pthread_create(&threads[i], NULL, worker, NULL);
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
    in_library();
    BARRIER();
    mpitrace_trace(0);
    BARRIER();
    mpitrace_trace(1);
    mpitrace_event("done");
    mpitrace_region_end();
}

static void too_deep(void)
{
    for (int i = 0; i < 70; i++)
        mpitrace_region_begin("d");
    for (int i = 0; i < 70; i++)
        mpitrace_region_end();
    mpitrace_region_begin("last");
    usleep(50000);
    raise(SIGKILL);
}

static void hot(int by_pcontrol)
{
    long entries = 0;

    mpitrace_region_begin("outer");
    for (clock_t start = clock(); clock() - start < CLOCKS_PER_SEC * 7 / 10;) {
        for (int i = 0; i < 1000; i++, entries++) {
            if (!by_pcontrol) {
                mpitrace_region_begin("hot");
                mpitrace_region_end();
                continue;
            }
#ifndef SERIAL
            MPI_Pcontrol(1, "hot");
            MPI_Pcontrol(-1, "hot");
#endif
        }
    }
    mpitrace_region_end();
    printf("%ld\n", entries);
}

int main(int argc, char **argv)
{
    mpitrace_region_begin("start");
#ifndef SERIAL
    MPI_Init(&argc, &argv);
#endif
    mpitrace_region_end();
    if (argc < 2)
        ordinary();
    else if (!strcmp(argv[1], "deep"))
        too_deep();
    else
        hot(!strcmp(argv[1], "pcontrol"));
#ifndef SERIAL
    MPI_Finalize();
#endif
    return 0;
}
