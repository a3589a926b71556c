/* A rank's figures as IPM arranges them, for its banner and its log. */
#pragma once

#include "report/analysis/figures.h"
#include "report/analysis/rates.h"

/* The version whose formats these are. ipm_parse skips the logs of any but 2.0.x. */
#define IPM_VERSION "2.0.6"
#define IPM_NO_REGION "ipm_noregion"

/* The names of the job's outermost regions, after IPM_NO_REGION. */
GPtrArray *ipm_view__region_names(const struct record *record);

/*
 * The rank's figures in the region at this position among the names, or with IPM_WHOLE_RUN in all
 * its time. Free the result with ipm_view__clear. It borrows the rank's histograms.
 */
#define IPM_WHOLE_RUN G_MAXUINT
struct region ipm_view__region(const struct rank *rank, const GPtrArray *names, guint position);
void ipm_view__clear(struct region *region);

/* The region's floating-point operations, in units of 10^9; NAN if they were not counted. */
struct rate ipm_view__gflop(const struct region *region);

static inline double ipm_view__seconds(double ns)
{
    return ns / 1e9;
}

static inline double ipm_view__gibibytes(double bytes)
{
    return bytes / (1 << 30);
}

/* The first start and the last end of the ranks' measured time, in Unix nanoseconds. */
void ipm_view__span(const struct record *record, u64 *start_ns, u64 *end_ns);
