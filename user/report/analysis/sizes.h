/* What the histograms of message sizes show, and what they lack. */
#pragma once

#include "report/analysis/marks.h"

/* False if most sizes were not seen, so that the few that were would mislead. */
bool sizes__are_telling(const struct function_summary *function);
/* A new sentence on what the function's histogram lacks; NULL if it is whole, or empty. */
char *sizes__note(const struct function_summary *function);

/* Whether it sends to one peer, or receives from one. MPI_Sendrecv and MPI_Start do both. */
bool call__sends(const char *name);
bool call__receives(const char *name);

/* Sizes over several functions, with a point-to-point message counted at its sender alone. */
struct message_sizes {
    u64 buckets[HISTOGRAM_BUCKETS];
    enum mark mark;
};

void sizes__add_once(struct message_sizes *sum, const struct function_summary *function);
