/* How sure each figure is. Every format takes that from here, so that none can drop a mark. */
#pragma once

#include "report/analysis/analysis.h"
#include "report/layout/cell.h"

struct call_marks {
    enum mark count, time;
    enum mark sent, received;              /* of the bytes that were seen */
    enum mark sizes, latencies;            /* of the counts in the histograms */
    bool sent_is_whole, received_is_whole; /* every counted call's size is known */
};

struct call_marks marks__of_call(const struct figures *figures);

struct counter_marks {
    enum mark total, in_mpi, outside;
};

/* A scaled counter is an estimate besides. */
struct counter_marks marks__of_counter(const struct counter *counter, bool in_partial_region);

struct collective_marks {
    enum mark time, wait, transfer;
};

struct collective_marks marks__of_collective(const struct collective_summary *collective);
