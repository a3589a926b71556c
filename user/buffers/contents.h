/* Remembers what a send buffer holds, to tell later whether and where it changed. */
#pragma once

#include <sys/types.h>

#include "buffers/footprint.h"

/* Offsets count the footprint's bytes, as in footprint__address. */
#define NO_OFFSET UINT64_MAX

struct contents;

/*
 * Keeps a copy of up to copy_limit_bytes, and else digests and a copy of the part around suspect,
 * which may be NO_OFFSET. Returns NULL if the memory cannot be read.
 */
struct contents *contents__new(pid_t pid, const struct footprint *footprint, u64 copy_limit_bytes,
                               u64 suspect);
void contents__free(struct contents *contents);
u64 contents__kept_bytes(const struct contents *contents);

enum comparison {
    CONTENTS_SAME,
    CONTENTS_CHANGED,
    CONTENTS_UNREADABLE
};

/* offset is that of the first changed byte, or of the part that holds it if that has no copy. */
enum comparison contents__compare(const struct contents *contents, pid_t pid,
                                  const struct footprint *footprint, u64 *offset);
