/*
 * Runs of one program at several sizes. It points into the records. The figures are defined in
 * docs/reference/comparing.md. Communication is not split into serialisation and transfer, as POP
 * does, since that takes a simulated ideal network.
 */
#pragma once

#include "report/diff/diff.h"

enum metric {
    METRIC_TIME, /* the run's length, without the probes' cost */
    METRIC_WALL,
    METRIC_USEFUL,
    METRIC_MPI,
    METRIC_SPEED_UP,
    METRIC_EFFICIENCY,
    METRIC_GLOBAL,
    METRIC_PARALLEL,
    METRIC_LOAD_BALANCE,
    METRIC_COMMUNICATION,
    METRIC_COMPUTATION,
    METRIC_INSTRUCTIONS,
    METRIC_IPC,
    METRIC_FREQUENCY,
    METRIC_COUNT
};

/* The value follows from the repeats' mean times, so factors multiply out. NAN is unknown. */
struct range {
    double value, min, max;
    bool estimated;
};

struct size {
    u32 ranks;
    GPtrArray *repeats; /* struct summary */
    struct range metrics[METRIC_COUNT];
};

/* Means per rank and repeat. The amounts' ranges span those of all the repeats. */
struct growth_point {
    struct amount time_ns, count, bytes_sent;
    bool estimated; /* the time */
};

/* An MPI function, a call site, or a function outside MPI. */
struct growth {
    enum scope scope;
    const char *name;
    const char *module;        /* of code */
    const struct stack *stack; /* of a site */
    GArray *points;            /* struct growth_point, one for each size */
    /* At the largest size, against the time that perfect scaling would leave. NAN is unknown. */
    double excess_ns, share;
    enum verdict verdict;
};

struct scaling {
    bool is_weak;
    GPtrArray *sizes;    /* struct size, the fewest ranks first: that is the base */
    GPtrArray *left_out; /* struct record */
    struct groups *functions, *sites, *code; /* struct growth, the largest excess first */
    GPtrArray *notes;                        /* sentences */
};

/* Fails if no record is of a whole run. */
struct scaling *scaling__new(const GPtrArray *records, bool is_weak, GError **error);
void scaling__free(struct scaling *scaling);

static inline const struct size *scaling__base(const struct scaling *scaling)
{
    return scaling->sizes->pdata[0];
}

static inline const struct size *scaling__largest(const struct scaling *scaling)
{
    return scaling->sizes->pdata[scaling->sizes->len - 1];
}

static inline double scaling__ideal_speed_up(const struct scaling *scaling, const struct size *size)
{
    return (double)size->ranks / scaling__base(scaling)->ranks;
}

/* A rank's work at this size, as a part of its work in the base. */
static inline double scaling__work_per_rank(const struct scaling *scaling, const struct size *size)
{
    return scaling->is_weak ? 1 : 1 / scaling__ideal_speed_up(scaling, size);
}

static inline struct growth_point *growth__at(const struct growth *growth, guint size_index)
{
    return &g_array_index(growth->points, struct growth_point, size_index);
}

typedef struct scaling scaling_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(scaling_t, scaling__free)
