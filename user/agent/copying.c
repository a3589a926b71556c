/*
 * The compiler calls these. The C library's use vector registers, in which a function such as
 * MPI_Wtime has left its result.
 */
#include <stddef.h>

#include "bpf/shared/types.h"

typedef u64 __attribute__((may_alias, aligned(1))) any_word;

void *memcpy(void *to, const void *from, size_t bytes) /* NOLINT(readability-*): as in string.h */
{
    size_t done = 0;

    for (; done + sizeof(u64) <= bytes; done += sizeof(u64))
        *(any_word *)((char *)to + done) = *(const any_word *)((const char *)from + done);
    for (; done < bytes; done++)
        ((char *)to)[done] = ((const char *)from)[done];
    return to;
}

void *memset(void *to, int byte, size_t bytes) /* NOLINT(readability-*): as in string.h */
{
    size_t done = 0;

    for (; done + sizeof(u64) <= bytes; done += sizeof(u64))
        *(any_word *)((char *)to + done) = (u8)byte * 0x0101010101010101ULL;
    for (; done < bytes; done++)
        ((char *)to)[done] = (char)byte;
    return to;
}
