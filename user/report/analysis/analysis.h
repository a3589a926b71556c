/* Where a job's time in MPI went and whom it waited for, summed over ranks. */
#pragma once

#include "report/analysis/summary.h"
#include "report/layout/cell.h"

/* Of the communicators, the awaited operations and their senders. */
struct breakdown_marks {
    enum mark count, time;
};

/* Time that other ranks spent waiting for this one. */
struct blame {
    s32 rank;
    u64 time_ns;
    u64 shared_ns; /* for a sender: equal parts of waits that it need not have caused */
};

struct comm_summary {
    struct communicator comm; /* the sums; its collectives are NULL */
    GArray *ranks;            /* struct rank_range, of those in the record */
    u32 rank_count;
    const char *host; /* NULL if its ranks are on several */
    bool one_clock;   /* all its ranks are in the record, and on one node */
    struct breakdown_marks marks;
};

struct collective_summary {
    const struct comm_summary *comm;
    struct collective sum; /* wait_ns is a lower bound unless the communicator has one clock */
    bool estimated;        /* its time_ns */
    GArray *late;          /* struct blame, most time first */
};

struct awaited_summary {
    struct awaited sum;     /* without a source */
    struct groups *senders; /* struct blame, most time first */
    struct breakdown_marks marks;
};

struct analysis {
    struct groups *comms;       /* struct comm_summary, most time first */
    struct groups *collectives; /* struct collective_summary, most waiting first */
    struct groups *awaited;     /* struct awaited_summary, by place; most time first */
    struct groups *late_ranks;  /* struct blame, over all collectives; most time first */
    struct groups *senders;     /* struct blame, over all receives; most time first */
    u64 unattributed_wait_ns;   /* of waits and tests that completed no known request */
    struct breakdown_marks marks;
};

/* It points into the record. */
struct analysis *analysis__new(const struct record *record);
void analysis__free(struct analysis *analysis);

/* Adds to groups of struct blame, if the operation is a receive whose sender is known. */
void analysis__blame_sender(struct groups *blames, const struct awaited *awaited);

u64 collective__transfer_ns(const struct collective *collective);
u64 comm_summary__time_ns(const struct comm_summary *comm);
/* Its name, or else what made it, as a new string. */
char *comm_summary__label(const struct comm_summary *comm);

typedef struct analysis analysis_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(analysis_t, analysis__free)
