/* How much --check-buffers covered, over all ranks. */
#pragma once

#include "record/record.h"

struct coverage_total {
    struct buffer_coverage sum;
    guint ranks, ranks_with_problem;
};

struct coverage_total buffer_coverage__total(const struct record *record);
