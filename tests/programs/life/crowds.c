/* Has more of a thing than the tracer has room for. It links to other_vendor.c, which is cheap. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int MPI_Init(int *argc, char ***argv);
int MPI_Vendor_call(void (*callback)(int), int argument);
int MPI_Finalize(void);

static pthread_barrier_t all_have_called;
static volatile int turns;

static void nest(int depth)
{
    if (depth)
        MPI_Vendor_call(nest, depth - 1);
    turns++;
}

/* Each of the 2^depth calls has a stack of its own. */
static __attribute__((noinline)) void branch(int depth) /* NOLINT(misc-no-recursion) */
{
    if (!depth) {
        nest(1);
        return;
    }
    branch(depth - 1);
    turns++;
    branch(depth - 1);
    turns++;
}

static void *call_and_stay(void *unused)
{
    nest(1);
    pthread_barrier_wait(&all_have_called);
    return unused;
}

static void start_threads(int count)
{
    pthread_attr_t attributes;
    pthread_t thread;

    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 1 << 17);
    pthread_attr_setguardsize(&attributes, 0);
    pthread_barrier_init(&all_have_called, NULL, count + 1);
    while (count--) {
        if (pthread_create(&thread, &attributes, call_and_stay, NULL))
            abort();
    }
    pthread_barrier_wait(&all_have_called);
}

int main(int argc, char **argv)
{
    int amount = (int)strtol(argv[2], NULL, 10);

    MPI_Init(&argc, &argv);
    if (!strcmp(argv[1], "nest"))
        nest(amount);
    else if (!strcmp(argv[1], "branch"))
        branch(amount);
    else if (!strcmp(argv[1], "threads"))
        start_threads(amount);
    fputs("done\n", stdout);
    fflush(stdout);
    while (getchar() != EOF)
        continue;
    return MPI_Finalize();
}
