#include "report/analysis/marks.h"

#include "mpi/calls.h"

/* "At least 0" would say nothing. */
static enum mark of_bytes(u64 seen, bool some_missed)
{
    return some_missed && !seen ? MARK_UNKNOWN : mark__at_least_if(some_missed);
}

struct call_marks marks__of_call(const struct figures *figures)
{
    bool estimated = figures__is_estimated(figures), missed = figures->partial || figures->untimed;
    bool sent_is_whole = !figures->unsized;
    bool received_is_whole = sent_is_whole && !figures->hidden_receives;

    return (struct call_marks){
        .count = mark__at_least_if(figures->partial),
        .time = estimated ? MARK_ESTIMATE : mark__at_least_if(missed),
        .sent = of_bytes(figures->bytes_sent, missed || !sent_is_whole),
        .received = of_bytes(figures->bytes_received, missed || !received_is_whole),
        .sizes = mark__at_least_if(missed || !received_is_whole),
        .latencies = mark__at_least_if(missed || estimated),
        .sent_is_whole = sent_is_whole,
        .received_is_whole = received_is_whole,
    };
}

struct counter_marks marks__of_counter(const struct counter *counter, bool in_partial_region)
{
    enum mark total = mark__at_least_if(counter->lost_readings || in_partial_region);

    if (counter->unavailable)
        return (struct counter_marks){MARK_UNKNOWN, MARK_UNKNOWN, MARK_UNKNOWN};
    if (!counter->partial)
        return (struct counter_marks){total, total, total};
    if (!counter->in_mpi)
        return (struct counter_marks){total, MARK_UNKNOWN, MARK_UNKNOWN};
    return (struct counter_marks){total, MARK_AT_LEAST,
                                  total == MARK_EXACT ? MARK_AT_MOST : MARK_UNKNOWN};
}

/* Otherwise, a rank that arrives during another's transfer may not have been waited for. */
static bool needs_every_rank(const char *call)
{
    unsigned function = call ? calls__find(call) : 0;

    return !function || !(call_table[function].rule.position[ROLE_ROOT] ||
                          (call_table[function].rule.flags & CALL_ON_WHOLE_GROUP) ||
                          strcasestr(call, "neighbor") || strcasestr(call, "scan"));
}

struct collective_marks marks__of_collective(const struct collective_summary *collective)
{
    const struct collective *sum = &collective->sum;
    enum mark time = mark__of_time(sum->partial, collective->estimated);
    enum mark split = mark__at_least_if(sum->partial || sum->split_count < sum->count);

    if (!sum->split_count)
        return (struct collective_marks){time, MARK_UNKNOWN, MARK_UNKNOWN};
    if (!collective->comm->one_clock)
        return (struct collective_marks){time, MARK_AT_LEAST, MARK_UNKNOWN};
    if (split == MARK_EXACT && sum->wait_ns && !needs_every_rank(sum->call))
        split = MARK_ESTIMATE;
    return (struct collective_marks){time, split, split};
}
