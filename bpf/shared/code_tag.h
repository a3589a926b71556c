/*
 * After dlclose, another file may be loaded at the same address. An address that is kept for later
 * has a tag in its unused bits, which tells those files apart. The first has the tag 0.
 */
#pragma once

#include "bpf/shared/types.h"

#define CODE_TAG_SHIFT 52
#define CODE_TAG_UNKNOWN 2047 /* the highest, which leads to no file */

static inline u64 with_code_tag(u64 address, u64 tag)
{
    return address | tag << CODE_TAG_SHIFT;
}

static inline u64 without_code_tag(u64 address)
{
    return address & ((1ULL << CODE_TAG_SHIFT) - 1);
}
