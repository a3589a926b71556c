#include "report/analysis/efficiency.h"

struct efficiency efficiency__of(const struct summary *summary)
{
    const struct spread *useful = &summary->outside_mpi_ns;
    double mean_ns = useful->total / useful->ranks, run_ns = (double)summary->own_ns.max;

    return (struct efficiency){
        .load_balance = mean_ns / (double)useful->max,
        .communication = (double)useful->max / run_ns,
        .parallel = mean_ns / run_ns,
        .estimated = summary->estimated || summary->skips_calls || summary__is_distorted(summary) ||
                     summary->missing_ranks->len > 0,
    };
}
