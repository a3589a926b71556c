/* Figures worded with their marks, for the tables that the text and the page both have. */
#pragma once

#include "base/units.h"
#include "report/analysis/marks.h"

struct call_cells {
    struct cell share, calls, min, mean, max, sent, received;
};

struct call_cells cells__of_call(const struct call_summary *call, const struct summary *summary);

/* A new remark on a histogram that lacks calls which were counted; else NULL. */
char *cells__latency_note(const struct figures *figures, const u64 latency_ns[HISTOGRAM_BUCKETS]);

struct collective_cells {
    struct cell time, wait, transfer, latest;
};

struct collective_cells cells__of_collective(const struct collective_summary *collective);

struct awaited_cells {
    struct cell count, alone, shared, latest;
};

struct awaited_cells cells__of_awaited(const struct awaited_summary *awaited);

/* A new sentence on the waits that no row holds; NULL if they are not worth one. */
char *cells__unattributed_note(const struct analysis *analysis);

struct cell cells__time_or_none(enum mark mark, u64 ns);
