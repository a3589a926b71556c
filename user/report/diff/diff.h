/*
 * What changed from run A to run B. It points into both records.
 *
 * Each figure is a range, and only the gap between two ranges counts as a change. A gate compares
 * that with the top of A's range, so that no uncertainty can fail a run. The checks are in
 * docs/reference/comparing.md.
 */
#pragma once

#include <stdio.h>

#include "report/analysis/summary.h"

enum side {
    SIDE_A,
    SIDE_B,
    SIDE_COUNT
};

enum scope {
    SCOPE_WALL,
    SCOPE_MPI,
    SCOPE_FUNCTIONS,
    SCOPE_SITES,
    SCOPE_REGIONS,
    SCOPE_CODE, /* the functions outside MPI */
    SCOPE_OFF_CPU,
    SCOPE_FILES,
    SCOPE_COUNT
};

/* What a gate can check: the times of each scope, and then these. */
enum check {
    CHECK_CALLS = SCOPE_COUNT,
    CHECK_BYTES,
    CHECK_LEAKS,
    CHECK_FINDINGS,
    CHECK_COUNT
};

extern const char *const check_names[CHECK_COUNT];

/* A mean per rank. The truth lies from low to high; high is infinite for a lower bound. */
struct amount {
    double value, low, high;
};

enum verdict {
    VERDICT_SAME,
    VERDICT_UNCLEAR,
    VERDICT_MORE,
    VERDICT_LESS
};

extern const char *const verdict_names[];

struct change {
    enum scope scope;
    const char *name;   /* of the function, region, cause or file */
    const char *module; /* of code */
    bool seen[SIDE_COUNT];
    const struct stack *stack[SIDE_COUNT]; /* of a site */
    struct amount time_ns[SIDE_COUNT];
    struct amount count[SIDE_COUNT]; /* calls, a region's entries or a file's operations */
    struct amount bytes_sent[SIDE_COUNT], bytes_received[SIDE_COUNT]; /* of a function or site */
    struct amount mpi_ns[SIDE_COUNT];                                 /* of a region */
    struct amount bytes_read[SIDE_COUNT], bytes_written[SIDE_COUNT];  /* of a file */
    bool over_threshold;                                              /* its time */
    bool calls_over, sent_over, received_over;
};

/* The leaks or findings of one kind and MPI function, in one function of the program. */
struct problem {
    const char *kind, *call;
    bool is_error;
    u64 count[SIDE_COUNT]; /* over all ranks */
    guint places[SIDE_COUNT];
    GArray *stacks; /* const struct stack *: its places in B */
    bool is_new, fails;
};

struct threshold {
    double percent;
    u64 floor_ns;             /* 0 asks for the default */
    bool covers[CHECK_COUNT]; /* none, if there is no gate */
};

struct diff {
    struct summary *runs[SIDE_COUNT];
    GPtrArray *changes[SCOPE_COUNT]; /* struct change, the largest certain change in time first */
    struct groups *leaks, *findings; /* struct problem */
    guint unclear_leaks;             /* B has more, but A may have missed them */
    GPtrArray *notes;                /* sentences */
    struct threshold threshold;
    guint over_threshold;
    char *blind_spot; /* what a check could not read and why; NULL if there is nothing */
    bool ended_early; /* A is complete and B is not, so B's smaller times prove nothing */
};

/* Each record must have a rank. */
struct diff *diff__new(const struct record *a, const struct record *b, struct threshold threshold);
void diff__free(struct diff *diff);
bool threshold__is_gate(const struct threshold *threshold);
bool diff__fails(const struct diff *diff);

void diff__write_text(FILE *stream, const struct diff *diff);
void diff__write_json(FILE *stream, const struct diff *diff);

/* These take the amounts of both sides. */
enum verdict amounts__verdict(const struct amount amounts[SIDE_COUNT]);
/* The part of B less A that no uncertainty can explain. */
double amounts__certain_change(const struct amount amounts[SIDE_COUNT]);

bool change__has_moved(const struct change *change);

struct amount amount__per_rank(const struct summary *run, double total, double error,
                               bool is_lower_bound);

/* Of a function outside MPI or a cause, over the ranks that have samples. 0 ns is one never seen.
 */
struct amount amount__of_samples(const struct hotspots *run, enum scope scope, double ns,
                                 double variance, bool is_lower_bound);
void amount__write_json(GString *json, const char *key, const struct amount *amount);

struct call_name {
    const char *name, *class_name;
};

struct call_amounts {
    struct amount time_ns, count, bytes_sent, bytes_received;
};

/* Of a function, or of one of its sites. Either sum is NULL if the run never saw it. */
struct call_amounts amounts__of_call(const struct summary *run, enum scope scope,
                                     struct call_name call, const struct call_summary *function,
                                     const struct call_summary *sum);

/* The rest is for the files that make up the diff. */

struct change *diff__add(struct diff *diff, enum scope scope, const char *name);
void diff__compare_figures(struct diff *diff);
void diff__compare_samples(struct diff *diff);
void diff__compare_files(struct diff *diff);
void diff__compare_problems(struct diff *diff);

struct site_match {
    const struct call_summary *sites[SIDE_COUNT]; /* NULL where a run has no such site */
};

/* A new array of struct site_match that holds every site of both runs once. */
GArray *diff__match_sites(const struct diff *diff);
