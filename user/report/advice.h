/* What to change first, ranked by the time at stake. docs/advice.md states every rule. */
#pragma once

#include "base/units.h"
#include "report/summary.h"

struct advice {
    const char *rule;
    const char *remedy;
    char *title;
    GPtrArray *evidence; /* sentences */
    double stake_ns;     /* summed over ranks; not finite if the harm is not a time */
    bool estimated;
    const char *call;          /* where it shows; NULL if that is unknown */
    const struct stack *stack; /* of that call */
    GArray *ranks;             /* struct rank_range: those to look at; empty if none stands out */
};

/* An array of struct advice, at most one per rule. It points into the record. */
GPtrArray *advice__new(const struct summary *summary);
/* Whether calls that can wait were left unprobed, so that their time looks like work. */
bool advice__skips_calls(const struct record *record);
/* Wall time on an average rank, given a finite stake. */
u64 advice__stake_per_rank_ns(const struct advice *advice, const struct summary *summary);
/* "~1.20 s per rank, 12.0% of the run", as a new string; NULL if no time is at stake. */
char *advice__stake_phrase(const struct advice *advice, const struct summary *summary);
