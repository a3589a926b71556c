/*
 * What to change first, ranked by the time at stake: the wall time that an average rank loses.
 *
 * Each rule gives at most one item, whose ranks, lines and time come from the same evidence. Its
 * thresholds stand at the top of its file, and docs/reference/figures.md sums them up for users.
 */
#pragma once

#include "base/units.h"
#include "report/analysis/analysis.h"
#include "report/analysis/summary.h"

/* A source line where the problem shows. */
struct advice_line {
    const char *call;
    const struct stack *stack;
    bool is_awaited; /* the time is in the waits that complete the call's request */
    double ns;       /* its part of the stake; not finite if that is not a time */
};

/* Why a rank is late. Its times are of that one rank, and are estimates. */
struct cause {
    const char *kind;    /* NULL if none was found */
    const char *verdict; /* on the job, if this is what slows it */
    s32 rank;
    const struct stack *stack; /* the function, and its callers; may be NULL */
    u64 time_ns, error_ns;
    u64 peers_ns;              /* the same time, on an average other rank */
    const char *path;          /* of a file; may be NULL */
    const struct rival *rival; /* likewise */
    GArray *chain;             /* s32: the rank, then those that pass its delay on; or empty */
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
    struct cause cause;
    bool (*leads)(const char *call); /* if set, the largest line that passes comes first */
    bool says_who_is_late;           /* with no ranks: that they take turns */
    const char *follows_from; /* the rule that has the cause, if it gives an item too; or NULL */
};

/* An array of struct advice, at most one per rule. It points into the record. */
GPtrArray *advice__new(const struct summary *summary);
/* Wall time on an average rank, given a finite stake or a part of it. */
u64 advice__per_rank_ns(double ns, const struct summary *summary);
/* "~1.20 s per rank, 12.0% of the run", as a new string; NULL if no time is at stake. */
char *advice__describe_stake(const struct advice *advice, const struct summary *summary);
/* What goes before the place: "MPI_Recv", or "~1.20 s of it in MPI_Recv", as a new string. */
char *advice__describe_line(const struct advice *advice, const struct advice_line *line,
                            const struct summary *summary);

void advice__add_evidence(struct advice *advice, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Whether so much time, summed over ranks, is worth an item. */
bool advice__matters(double ns, const struct summary *summary);

/* Adds the line's time to the stake, so that a rule's lines and its stake cannot disagree. */
void advice__add_line(struct advice *advice, struct advice_line line);
/* For a rule whose harm is not a time. */
void advice__point_at(struct advice *advice, const char *call, const struct stack *stack);
/* Sets a stake that is known apart from its lines, and scales them down if they hold more. */
void advice__fit_lines(struct advice *advice, double stake_ns);

struct late_rank {
    s32 rank;
    double ns, share; /* of all the waiting */
    bool stands_out;
};

/* The rank with the most time_ns among groups of struct blame, out of total_ns of waiting. */
struct late_rank advice__find_late_rank(const struct groups *blames, double total_ns,
                                        const struct summary *summary);
