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
#define ADD(member) (sum->member = capped_sum(sum->member, part->member))
    ADD(count);
    ADD(time_ns);
    ADD(untimed);
    ADD(bytes_sent);
    ADD(bytes_received);
    ADD(hidden_receives);
    ADD(hidden_capacity_bytes);
    ADD(unsized);
    ADD(sampled_ns);
    ADD(sampled_error_ns);
#undef ADD
}
