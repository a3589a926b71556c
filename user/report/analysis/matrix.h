/* Who sent how much to whom, point to point. The sparse matrix is the ranks' peers. */
#pragma once

#include "record/record.h"

struct matrix_cell {
    u64 messages, bytes;
};

/* The matrix at a size that can be drawn: each row and column stands for a block of ranks. */
struct matrix {
    u32 ranks, ranks_per_block, blocks;
    u64 flows; /* senders and receivers with a message between them */
    struct matrix_cell total;
    struct matrix_cell unresolved; /* in total, but in no cell */
    u64 most_bytes;                /* of any cell */
    bool is_lower_bound;
    struct matrix_cell cells[]; /* by sender's block, then receiver's */
};

/* Free it with g_free. */
struct matrix *matrix__new(const struct record *record, u32 most_blocks);

static inline const struct matrix_cell *matrix__cell(const struct matrix *matrix, u32 from, u32 to)
{
    return &matrix->cells[(size_t)from * matrix->blocks + to];
}
