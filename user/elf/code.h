/* Reading a module's instructions. */
#pragma once

#include "elf/arch.h"
#include "elf/module_private.h"

/* A longer function is not decoded. */
#define MAX_FUNCTION_BYTES (4 << 20)

/* Up to size bytes at the address, in the buffer. */
static inline struct code code__read(const struct module *module, u64 address, u8 *buffer,
                                     size_t size)
{
    return (struct code){buffer, module__read(module, address, buffer, size), address};
}
