#include "report/figures.h"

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

u64 figures__total_ns(const struct figures *figures)
{
    return capped_sum(figures->time_ns, figures->sampled_ns);
}

bool figures__is_estimated(const struct figures *figures)
{
    return figures->partial || figures->sampled_ns > 0;
}

bool figures__has_latency(const struct figures *figures)
{
    return figures->max_ns > 0;
}

u64 rank__mpi_ns(const struct rank *rank)
{
    return capped_sum(rank->mpi_ns, rank->mpi_sampled_ns);
}

bool rank__is_estimated(const struct rank *rank)
{
    FOR_EACH (struct call, call, rank->calls)
        if (figures__is_estimated(&call->figures))
            return true;
    return rank->mpi_sampled_ns > 0 || rank->mpi_sampled_error_ns > 0;
}

static bool may_send_to_peers(const struct call *call)
{
    static const char *const others[] = {"wait", "collective", "rma", "io", "init", NULL};

    return !call->class_name || !g_strv_contains(others, call->class_name);
}

bool rank__has_partial_peers(const struct rank *rank)
{
    FOR_EACH (struct loss, loss, rank->losses)
        if (g_strcmp0(loss->kind, "peers") == 0)
            return true;
    FOR_EACH (struct call, call, rank->calls) {
        const struct figures *figures = &call->figures;

        if (may_send_to_peers(call) &&
            (figures__is_estimated(figures) || figures->unsized || figures->untimed))
            return true;
    }
    return false;
}

double rank__thread_ns(const struct rank *rank)
{
    return (double)rank->wall_ns * MAX(rank->mpi_threads, 1);
}

u64 handle_use__live(const struct handle_use *use)
{
    return use->made - MIN(use->freed, use->made);
}

bool leak__is_reportable(const struct leak *leak, const struct rank *rank)
{
    FOR_EACH (struct handle_use, use, rank->handles)
        if (use->kind == leak->kind && !use->tracked)
            return false;
    return leak->count > 0;
}
