/*
 * The hent rows of IPM's log: calls by function, size, peer and region. A record has sizes per
 * function and peers per rank but not their combinations, so each function's figures are shared
 * out in proportion, and the totals per function stay exact.
 */
#pragma once

#include "report/analysis/figures.h"

struct ipm_hash_row {
    const char *call;
    guint region;
    s32 peer;  /* 0 for a call that has none, as in IPM; -1 if unknown */
    u64 bytes; /* per call */
    u64 count;
    double time_ns;
    u64 min_ns, max_ns;
};

void ipm_hash__add_region(GArray *rows, const struct rank *rank, const struct region *region,
                          guint position);

/* IPM has one figure per function: the bytes sent, or those received if it sent none. */
static inline u64 ipm_hash__bytes(const struct figures *figures)
{
    return figures->bytes_sent ?: figures->bytes_received;
}
