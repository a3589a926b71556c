/* Page faults in known numbers: in regions, on threads, and inside an MPI call. */
#include <mpi.h>
#include <pthread.h>

#include <mpitrace.h>

#include "touch.h"

static void *worker(void *unused)
{
    touch(4000);
    return unused;
}

// NOLINTNEXTLINE(readability-non-const-parameter): MPI fixes the type
static void reduce(void *in, void *out, int *count, MPI_Datatype *type)
{
    (void)in, (void)out, (void)count, (void)type;
    touch(3000);
}

int main(int argc, char **argv)
{
    pthread_t threads[3];
    int provided, in = 0, out = 0;
    MPI_Op op;

    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Op_create(reduce, 1, &op);
    mpitrace_region_begin("outer");
    touch(1000);
    mpitrace_region_begin("inner");
    touch(2000);
    MPI_Reduce_local(&in, &out, 1, MPI_INT, op);
    mpitrace_region_end();
    mpitrace_region_end();

    mpitrace_region_begin("threads");
    for (int i = 0; i < 3; i++)
        pthread_create(&threads[i], NULL, worker, NULL);
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
    mpitrace_region_end();

    mpitrace_region_begin("asleep");
    for (int i = 0; i < 50; i++)
        usleep(2000);
    mpitrace_region_end();
    MPI_Op_free(&op);
    MPI_Finalize();
    return 0;
}
