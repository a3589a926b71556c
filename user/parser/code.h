/* Reading a file's instructions. */
#pragma once

#include "parser/arch.h"
#include "parser/image.h"

/* A longer function is not decoded. */
#define MAX_FUNCTION_BYTES (4 << 20)

/* Up to size bytes at the address, in the buffer. */
static inline struct code code__read(const struct image *image, u64 address, u8 *buffer,
                                     size_t size)
{
    return (struct code){buffer, image__read(image, address, buffer, size), address};
}
