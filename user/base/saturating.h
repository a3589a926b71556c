/* Arithmetic on unsigned figures that were not read at one moment. */
#pragma once

#include "bpf/shared/types.h"

static inline u64 less(u64 whole, u64 part)
{
    return whole > part ? whole - part : 0;
}
