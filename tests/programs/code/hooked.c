/* Leaks two mappings and a stream. Given an argument, it also overwrites two functions' starts. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static void make_return_zero(const char *name)
{
#ifdef __aarch64__
    static const uint32_t code[] = {0xd2800000, 0xd65f03c0};
#else
    static const uint8_t code[] = {0x31, 0xc0, 0xc3};
#endif
    char *start = dlsym(RTLD_NEXT, name);
    size_t offset = (uintptr_t)start % getpagesize();

    mprotect(start - offset, offset + sizeof(code), PROT_READ | PROT_WRITE | PROT_EXEC);
    memcpy(start, code, sizeof(code));
    __builtin___clear_cache(start, start + sizeof(code));
    mprotect(start - offset, offset + sizeof(code), PROT_READ | PROT_EXEC);
}

int main(int argc, char **argv)
{
    void *page = NULL;

    if (argc > 1)
        make_return_zero("MPI_Barrier");
    MPI_Init(&argc, &argv);
    MPI_Barrier(MPI_COMM_SELF);
    for (volatile int i = 0; i < 3; i++)
        page = mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); /* mapping */
    munmap(page, 1);
    if (argc > 1)
        make_return_zero("fmemopen");
    (void)!fmemopen(NULL, 1, "w+");
    return MPI_Finalize();
}
