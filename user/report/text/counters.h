/* Counters as the text report shows them. */
#pragma once

#include "record/record.h"
#include "report/layout/table.h"

/* Fills three cells: the total, the part inside MPI, and the part outside. */
void text_counters__add_cells(struct table *table, const struct counter *sum, bool is_lower_bound);
/* A new string such as "Instructions per cycle 1.50, GFLOP/s 3.20"; empty if there is no rate. */
char *text_counters__rates(const GArray *sums, u64 wall_ns);
