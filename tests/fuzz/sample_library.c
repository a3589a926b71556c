/* The seed of the fuzzers that read ELF files: a little of each kind of code. */
#include "../../user/include/mpitrace.h"

int MPI_Send(int count, const void *buffer);
extern int outside;

static inline int twice(int count)
{
    return MPI_Send(count, &outside) * 2;
}

int calls_out(int count)
{
    return twice(count) + 1;
}

int jumps(int count) __asm__("_Z5jumpsi");
int jumps(int count)
{
    return count ? MPI_Send(count + 1, 0) : calls_out(3);
}

int loops(int count, int *values)
{
    mpitrace_region_begin("loop");
    for (int i = 0; i < count; i++)
        values[i] += MPI_Send(values[i], values);
    return count;
}
