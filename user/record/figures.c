#include "record/figures.h"

bool figures__has_latency(const struct figures *figures)
{
    return figures->max_ns > 0;
}

void figures__add(struct figures *sum, const struct figures *part)
{
    if (figures__has_latency(part)) {
        sum->min_ns = figures__has_latency(sum) ? MIN(sum->min_ns, part->min_ns) : part->min_ns;
        sum->max_ns = MAX(sum->max_ns, part->max_ns);
    }
    sum->partial |= part->partial;
    CAPPED_ADD(sum, part, count);
    CAPPED_ADD(sum, part, time_ns);
    CAPPED_ADD(sum, part, untimed);
    CAPPED_ADD(sum, part, bytes_sent);
    CAPPED_ADD(sum, part, bytes_received);
    CAPPED_ADD(sum, part, hidden_receives);
    CAPPED_ADD(sum, part, hidden_capacity_bytes);
    CAPPED_ADD(sum, part, unsized);
    CAPPED_ADD(sum, part, sampled_ns);
    CAPPED_ADD(sum, part, sampled_error_ns);
}
