/* The efficiencies that POP defines. Useful time is a rank's time outside MPI. */
#pragma once

#include "report/analysis/summary.h"

/* Each is from 0 to 1, or not finite if no time passed. */
struct efficiency {
    double load_balance;  /* mean over longest useful time */
    double communication; /* longest useful time over the run's length */
    double parallel;      /* their product */
    bool estimated;       /* time in MPI was sampled, or calls or ranks are missing */
};

struct efficiency efficiency__of(const struct summary *summary);
