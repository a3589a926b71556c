/* The bytes that a datatype or a buffer covers, without its holes. */
#pragma once

#include <glib.h>
#include <stdint.h>

#include "bpf/shared/types.h"

#define FOOTPRINT_MAX_RUNS (1 << 18)

/* count blocks of length bytes. If there are several, stride is above length. */
struct run {
    s64 start, length, stride, count;
    s64 reach; /* the highest end of this run and those before it */
};

struct footprint {
    GArray *runs; /* struct run */
    bool unknown; /* too intricate, out of range, or made from an unknown one; then it is empty */
    /* Set by footprint__seal. */
    s64 low, high;
    u64 bytes;
    u32 granule; /* 1, 2, 4 or 8: divides every start and length */
};

struct block {
    s64 start, length;
};

struct footprint *footprint__new(void);
void footprint__free(struct footprint *footprint);

void footprint__add(struct footprint *footprint, s64 start, s64 length);
/* Adds count copies of element, the first moved by base and each further one by stride more. */
void footprint__add_copies(struct footprint *footprint, const struct footprint *element, s64 base,
                           s64 count, s64 stride);
void footprint__give_up(struct footprint *footprint);
/* base + count * unit, or a value that makes any footprint unknown if that is out of range. */
s64 footprint__offset(s64 base, s64 count, s64 unit);
/* Ends the adding. The functions below need a sealed footprint. */
void footprint__seal(struct footprint *footprint);

enum overlap {
    OVERLAP_NONE,
    OVERLAP_FOUND,
    OVERLAP_UNDECIDED, /* it would take too long to tell */
};

enum overlap footprint__overlap(const struct footprint *left, const struct footprint *right);
/* Finds a block that has a byte of the range. */
bool footprint__find(const struct footprint *footprint, struct block range, struct block *found);
/* The address of a byte, counting run by run and skipping holes; offset is below bytes. */
s64 footprint__address(const struct footprint *footprint, u64 offset, struct block *block);

typedef struct footprint footprint_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(footprint_t, footprint__free)
