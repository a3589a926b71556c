/* A hot rank that fills the memory which it shares with the tracer with garbage. */
#include <mpitrace.h>
#include <sys/mman.h>

#include "agent/tally.h"

/* Half of the words stay, so that much of the rest is still taken for true. */
static void scribble(unsigned *words, size_t bytes, unsigned long random)
{
    size_t page_bytes = getpagesize();

    for (size_t page = 0; page < bytes / page_bytes; page++) {
        unsigned *first = words + page * page_bytes / sizeof(*words);
        unsigned char is_used;

        REQUIRE(!mincore(first, page_bytes, &is_used));
        for (size_t i = 0; (is_used & 1) && i < page_bytes / sizeof(*words); i++) {
            random = random * 6364136223846793005UL + 1442695040888963407UL;
            if (random >> 63)
                first[i] = (unsigned)(random >> 20) >> (random >> 58 & 31);
        }
    }
}

int main(void)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    char line[512], *end;
    int segments = 0;

    start_tallies(2, MPI_THREAD_SINGLE);
    mpitrace_region_begin("open");
    heat();
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    /* Once they are open throughout, each is one mapping. */
    while (rank && fgets(line, sizeof(line), maps)) {
        unsigned long start = strtoul(line, &end, 16);

        if (strstr(line, "mpitrace-figures"))
            mprotect((void *)start, strtoul(end + 1, NULL, 16) - start, PROT_READ | PROT_WRITE);
    }
    rewind(maps);
    while (rank && fgets(line, sizeof(line), maps)) {
        unsigned long start = strtoul(line, &end, 16);

        if (strstr(line, "mpitrace-figures"))
            scribble((unsigned *)start, strtoul(end + 1, NULL, 16) - start, ++segments);
    }
    if (rank) {
        printf("%d segments\n", segments);
        fflush(stdout);
        _exit(0);
    }
    return 0;
}
