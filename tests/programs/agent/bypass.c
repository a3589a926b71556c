/* Calls MPI_Barrier where the library's file says that it is, which the second argument gives. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>

#include "agent/tally.h"

int main(int argc, char **argv)
{
    struct link_map *library;

    REQUIRE(argc == 3 && !dlinfo(dlopen(argv[1], RTLD_LAZY), RTLD_DI_LINKMAP, &library));
    start_tallies(1, MPI_THREAD_SINGLE);
    MPI_Barrier(MPI_COMM_WORLD);
    for (int i = 0; i < 5; i++)
        ((int (*)(MPI_Comm))(library->l_addr + strtoul(argv[2], NULL, 16)))(MPI_COMM_WORLD);
    heat();
    return finish_tallies();
}
