/* Two threads hand a byte to and fro, for as many milliseconds as the argument says. */
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static int there[2], back[2];

static void *echo(void *unused)
{
    char byte;

    while (read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1)
        continue;
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t thread;
    long rounds = 0;
    char byte = 0;

    MPI_Init(&argc, &argv);
    if (pipe(there) || pipe(back) || pthread_create(&thread, NULL, echo, NULL))
        return 1;
    for (double end = MPI_Wtime() + strtod(argv[1], NULL) / 1000; MPI_Wtime() < end; rounds++)
        if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1)
            return 1;
    close(there[1]);
    pthread_join(thread, NULL);
    printf("%ld\n", rounds);
    return MPI_Finalize();
}
