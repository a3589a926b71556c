/* Where the stack samples of some ranks fell. It points into the ranks. */
#pragma once

#include "report/analysis/wait_places.h"

/* A function, or one of its lines. No time here is in MPI. */
struct hotspot {
    struct frame frame;          /* without a function: all the module's code that has no symbol */
    struct sampled_time self;    /* on a CPU or off it */
    struct sampled_time off_cpu; /* a part of self */
    struct sampled_time total;   /* with its callees' */
};

struct rival_summary {
    struct rival rival; /* the process of this name that took most from one rank */
    struct sampled_time time;
    GArray *ranks; /* struct rank_range */
};

struct profile_gap {
    const char *reason;
    GArray *ranks; /* struct rank_range */
};

/* Times add up over a rank's threads, without the waits of those that are idle. */
struct hotspots {
    u32 ranks; /* that have a tree; every spread is over these */
    u64 samples, period_ns;
    guint most_busy_threads; /* in one rank */
    u64 idle_threads;
    double all_ns; /* MPI included */
    struct sampled_time activities[ACTIVITY_COUNT];
    struct sampled_time small_callees; /* in no function's self time */
    struct merged_tree tree;
    struct groups *functions, *lines; /* struct hotspot, most self time first */
    GPtrArray *off_cpu, *mpi_calls;   /* struct tree_node: such leaves, most time first */
    struct groups *wait_places;       /* struct wait_place, most time first */
    struct groups *rivals;            /* struct rival_summary, most time first */
    struct groups *gaps;              /* struct profile_gap */
};

struct hotspots *hotspots__new(const GPtrArray *ranks);
struct hotspots *hotspots__of_rank(const struct rank *rank);
void hotspots__free(struct hotspots *hotspots);

/* The ranks that have samples. */
guint hotspots__count_sampled(const struct record *record);
/* Fails, with the reason, if no rank has a tree. Warns if some of the time has no samples. */
bool hotspots__check(const struct record *record, GError **error);
/* Whether it passes this share of a rank's time on any rank, be that only one of thousands. */
bool hotspots__reaches(const struct hotspots *hotspots, const struct sampled_time *time,
                       double share);
/* Half the width of the 95% interval of a sum over the ranks. */
double hotspots__error_ns(const struct hotspots *hotspots, double variance);

typedef struct hotspots hotspots_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(hotspots_t, hotspots__free)
