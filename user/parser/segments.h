/* How a file's addresses, its offsets and a process's addresses relate. */
#pragma once

#include <stdbool.h>

#include "bpf/shared/types.h"

#define MAX_SEGMENTS 64

struct segments {
    struct segment {
        u64 address, file_offset, file_bytes, memory_bytes;
        u32 flags; /* PF_X, PF_W */
    } list[MAX_SEGMENTS];
    u32 count;
};

/* The segment whose part of the file holds the address, or NULL. */
const struct segment *segments__at(const struct segments *segments, u64 address);

/* Whether the address is in the file, and executable. */
bool segments__is_code(const struct segments *segments, u64 address);

/* These return 0 or -ENOENT. */
int segments__file_offset(const struct segments *segments, u64 address, u64 *offset);
/* Given an executable mapping of the file at start from file_offset. */
int segments__load_bias(const struct segments *segments, u64 start, u64 file_offset, u64 *bias);
int segments__writable_span(const struct segments *segments, u64 *start, u64 *end);
