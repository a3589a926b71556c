/* What to change first, ranked by the time at stake. docs/advice.md states every rule. */
#pragma once

#include "base/units.h"
#include "report/analysis/summary.h"

/* A source line where the problem shows. */
struct advice_line {
    const char *call;
    const struct stack *stack;
    bool is_awaited; /* the time is in the waits that complete the call's request */
    double ns;       /* its part of the stake; not finite if that is not a time */
};

struct advice {
    const char *rule;
    const char *remedy;
    char *title;
    GPtrArray *evidence; /* sentences */
    double stake_ns;     /* summed over ranks; not finite if the harm is not a time */
    bool estimated;
    GArray *lines; /* struct advice_line: those that hold most of the stake; may be empty */
    GArray *ranks; /* struct rank_range: those to look at; empty if none stands out */
    bool (*leads)(const char *call); /* if set, the largest line that passes comes first */
    bool says_who_is_late;           /* with no ranks: that they take turns */
    const char *follows_from; /* the rule that has the cause, if it gives an item too; or NULL */
};

/* An array of struct advice, at most one per rule. It points into the record. */
GPtrArray *advice__new(const struct summary *summary);
/* Wall time on an average rank, given a finite stake or a part of it. */
u64 advice__per_rank_ns(double ns, const struct summary *summary);
/* "~1.20 s per rank, 12.0% of the run", as a new string; NULL if no time is at stake. */
char *advice__stake_phrase(const struct advice *advice, const struct summary *summary);
/* What goes before the place: "MPI_Recv", or "~1.20 s of it in MPI_Recv", as a new string. */
char *advice__line_phrase(const struct advice *advice, const struct advice_line *line,
                          const struct summary *summary);
