#include "report/analysis/figures.h"

u64 figures__total_ns(const struct figures *figures)
{
    return capped_sum(figures->time_ns, figures->sampled_ns);
}

u64 figures__counted_ns(const struct figures *figures)
{
    return figures->partial ? figures->time_ns : figures__total_ns(figures);
}

bool figures__is_estimated(const struct figures *figures)
{
    return figures->partial || figures->sampled_ns > 0;
}

bool figures__is_partly_timed(const struct figures *figures)
{
    return !figures->partial && figures->sampled_ns > 0;
}

u64 region__mpi_error_ns(const struct region *region)
{
    u64 error_ns = 0;

    FOR_EACH_ELEMENT (struct call, call, region->calls)
        error_ns = capped_sum(error_ns, call->figures.sampled_error_ns);
    return region->mpi_estimated ? error_ns : 0;
}

u64 rank__mpi_ns(const struct rank *rank)
{
    return capped_sum(rank->mpi_ns, rank->mpi_sampled_ns);
}

bool rank__is_estimated(const struct rank *rank)
{
    FOR_EACH_ELEMENT (struct call, call, rank->calls)
        if (figures__is_estimated(&call->figures))
            return true;
    return rank->mpi_sampled_ns > 0 || rank->mpi_sampled_error_ns > 0 || rank->trace_was_off;
}

bool rank__misses_calls(const struct rank *rank)
{
    FOR_EACH_ELEMENT (struct call, call, rank->calls)
        if (call->figures.partial)
            return true;
    /* A function that was never probed, and that no sample met, is not among the calls. */
    return rank->trace_was_off ||
           (!rank->by_agent && (rank->mpi_sampled_ns > 0 || rank->mpi_sampled_error_ns > 0));
}

static bool may_send_to_peers(const struct call *call)
{
    static const char *const others[] = {"wait", "collective", "rma", "io", "init", NULL};

    return !call->class_name || !g_strv_contains(others, call->class_name);
}

bool rank__has_partial_peers(const struct rank *rank)
{
    FOR_EACH_ELEMENT (struct loss, loss, rank->losses)
        if (g_strcmp0(loss->kind, "peers") == 0)
            return true;
    FOR_EACH_ELEMENT (struct call, call, rank->calls) {
        const struct figures *figures = &call->figures;

        if (may_send_to_peers(call) && (figures->partial || figures->unsized || figures->untimed))
            return true;
    }
    return rank->trace_was_off;
}

u64 rank__outside_mpi_ns(const struct rank *rank)
{
    return rank__own_ns(rank) - MIN(rank__mpi_ns(rank), rank__own_ns(rank));
}

double rank__starved_ns(const struct rank *rank)
{
    double runnable_ns = (double)rank->scheduling.runnable_ns;
    double wanted_ns = runnable_ns + (double)rank->scheduling.running_ns;

    if (!rank->scheduling.known || runnable_ns == 0)
        return 0;
    /* Threads wait side by side, and then each loses its share of the time that it wanted. */
    return runnable_ns * MIN((double)rank->wall_ns / wanted_ns, 1);
}

double rank__mpi_share(const struct rank *rank)
{
    return (double)rank__mpi_ns(rank) / (double)rank__own_ns(rank);
}

bool rank__was_joined_late(const struct rank *rank)
{
    return !rank->saw_init && rank->wall_ns;
}

bool rank__died_in_finalize(const struct rank *rank)
{
    return rank__began_finalize(rank) && !rank->saw_finalize && rank->end != END_RUNNING;
}

bool rank__proves_leaks(const struct rank *rank)
{
    return rank->saw_finalize || rank__died_in_finalize(rank);
}

u64 handle_use__live(const struct handle_use *use)
{
    return use->made - MIN(use->freed, use->made);
}

bool leak__is_reportable(const struct leak *leak, const struct rank *rank)
{
    FOR_EACH_ELEMENT (struct handle_use, use, rank->handles)
        if (use->kind == leak->kind && !use->tracked)
            return false;
    return leak->count > 0;
}

bool record__has_errors(const struct record *record)
{
    FOR_EACH (const struct rank, rank, record->ranks) {
        FOR_EACH_ELEMENT (struct leak, leak, rank->leaks)
            if (rank__proves_leaks(rank) && leak__is_reportable(leak, rank))
                return true;
        FOR_EACH_ELEMENT (struct finding, finding, rank->findings)
            if (finding->is_error)
                return true;
    }
    return false;
}
