/* Causes one page fault for each page. */
#pragma once

#include <sys/mman.h>
#include <unistd.h>

static inline void touch(long pages)
{
    long page_bytes = sysconf(_SC_PAGESIZE), bytes = pages * page_bytes;
    char *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    madvise(memory, bytes, MADV_NOHUGEPAGE);
    for (long i = 0; i < pages; i++)
        ((volatile char *)memory)[i * page_bytes] = 1;
    munmap(memory, bytes);
}
