/* What the fuzz targets share. */
#pragma once

#include <glib.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

#include "bpf/shared/types.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The input, as a supply of choices. Once it is used up, it gives zeros. */
struct input {
    const u8 *bytes;
    size_t size;
};

static inline const u8 *input__take(struct input *input, size_t *size)
{
    const u8 *bytes = input->bytes;

    *size = MIN(*size, input->size);
    input->bytes += *size;
    input->size -= *size;
    return bytes;
}

static inline u64 input__number(struct input *input, size_t bytes)
{
    const u8 *start = input__take(input, &bytes);
    u64 number = 0;

    while (bytes-- > 0)
        number = number << 8 | start[bytes];
    return number;
}

static inline int memory_file(const void *bytes, size_t size)
{
    int fd = memfd_create("input", MFD_CLOEXEC);

    g_assert(fd >= 0 && write(fd, bytes, size) == (ssize_t)size);
    return fd;
}

/* The path of a file with these contents, valid until the next call. */
static inline char *scratch_file(const void *bytes, size_t size)
{
    static char path[32];
    static int fd = -1;

    close(fd);
    fd = memory_file(bytes, size);
    g_snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
    return path;
}
