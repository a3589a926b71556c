/* Ranks' epochs, added up for one row of the text or one bar of the page. */
#pragma once

#include "record/series.h"

struct epoch_sum {
    double own_ns, mpi_ns, io_ns;
    bool estimated, handles_known;
    u64 memory_bytes, handles; /* the most of any rank */
};

void epoch_sum__add(struct epoch_sum *sum, const struct series *series, guint epoch);
