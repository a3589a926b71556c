/* The sizes and signs of variables' types. The C library uses this too. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "include/mpitrace_pvar.h"

static inline bool pvar_type__is_signed(int type)
{
    return type == MPITRACE_PVAR_INT || type == MPITRACE_PVAR_LONG || type == MPITRACE_PVAR_INT32 ||
           type == MPITRACE_PVAR_INT64;
}

static inline size_t pvar_type__bytes(int type)
{
    if (type == MPITRACE_PVAR_BOOL)
        return sizeof(bool);
    if (type == MPITRACE_PVAR_INT || type == MPITRACE_PVAR_UNSIGNED ||
        type == MPITRACE_PVAR_INT32 || type == MPITRACE_PVAR_UINT32)
        return sizeof(uint32_t);
    return sizeof(uint64_t);
}

/* An element as 64 bits. Both architectures are little-endian. */
static inline uint64_t pvar_type__widen(int type, const void *element)
{
    uint64_t bits = 0;

    memcpy(&bits, element, pvar_type__bytes(type));
    if (pvar_type__is_signed(type) && pvar_type__bytes(type) == sizeof(int32_t))
        return (uint64_t)(int64_t)(int32_t)bits;
    return bits;
}
