/*
 * Starts from all ranks that stood still in blocking calls, and strikes out each that a rank
 * outside the set, or a message under way, could set free. Whatever is unknown counts as able to.
 */
#include "live/diagnosis.h"

struct graph {
    struct rank_status *const *ranks;
    guint count;
    bool *stuck;
};

void diagnosis__follow(struct rank_status *status, const struct rank_status *before)
{
    status->steady = status->calls->len > 0;
    if (!before)
        return;
    status->active = before->active || before->state.hits != status->state.hits;
    status->steady &= before->steady && !status->active && before->calls->len == status->calls->len;
    for (guint i = 0; i < status->calls->len && status->steady; i++) {
        const struct thread_call *now = &g_array_index(status->calls, struct thread_call, i);
        const struct thread_call *then = &g_array_index(before->calls, struct thread_call, i);

        status->steady = now->probed && then->probed && now->tid == then->tid &&
                         !strcmp(now->name, then->name) && now->elapsed_ns > then->elapsed_ns;
    }
    /* One that is stopped or starved may have its message waiting for it. */
    status->ran = before->ran || (status->steady &&
                                  g_array_index(status->calls, struct thread_call, 0).run_ns >
                                      g_array_index(before->calls, struct thread_call, 0).run_ns);
}

static bool may_be_same_comm(const struct comm_view *a, const struct comm_view *b)
{
    if (a->id && b->id)
        return a->id == b->id;
    if (a->members && b->members)
        return a->members == b->members;
    return !a->size || !b->size || (a->id != WORLD_ID && b->id != WORLD_ID);
}

/* The send is from's, and the receive to's. */
static bool may_match(const struct operation *send, s32 from, const struct operation *receive,
                      s32 to)
{
    bool are_both_known = send->peer != RANK_UNKNOWN && receive->peer != RANK_UNKNOWN;

    return send->sends && !receive->sends && (send->peer == to || send->peer == RANK_UNKNOWN) &&
           (receive->peer == from || receive->peer < 0) &&
           may_be_same_comm(&send->comm, &receive->comm) &&
           (send->tag < 0 || receive->tag < 0 || send->tag == receive->tag) &&
           (!are_both_known || send->internal == receive->internal);
}

static bool meets_any(const struct operation *own, s32 rank, const GArray *others, s32 other_rank)
{
    FOR_EACH_ELEMENT (struct operation, other, others)
        if (may_match(own, rank, other, other_rank) || may_match(other, other_rank, own, rank))
            return true;
    return false;
}

static bool may_be_under_way(const struct graph *graph, const struct operation *own, s32 rank)
{
    for (guint i = 0; i < graph->count; i++) {
        const struct rank_status *other = graph->ranks[i];

        if ((own->peer < 0 || own->peer == other->state.rank) &&
            (meets_any(own, rank, other->pending, other->state.rank) ||
             meets_any(own, rank, other->awaited, other->state.rank)))
            return true;
    }
    return false;
}

static bool is_in_collective(const struct rank_status *rank, const struct thread_call *call)
{
    FOR_EACH_ELEMENT (struct thread_call, own, rank->calls) {
        size_t length = strlen(call->name) - (g_str_has_suffix(call->name, "_c") ? 2 : 0);

        if (!strncmp(own->name, call->name, length) &&
            (!own->name[length] || !strcmp(own->name + length, "_c")) &&
            may_be_same_comm(&own->comm, &call->comm))
            return true;
    }
    return false;
}

static bool are_members_stuck(const struct graph *graph, const struct rank_status *rank,
                              const struct comm_view *comm)
{
    u32 stuck = 0;

    for (guint i = 0; i < graph->count; i++)
        stuck +=
            graph->stuck[i] && rank_status__has_member(rank, comm, graph->ranks[i]->state.rank);
    return comm->members && stuck == comm->size;
}

static bool is_operation_stuck(const struct graph *graph, const struct rank_status *rank,
                               const struct operation *operation)
{
    if (may_be_under_way(graph, operation, rank->state.rank))
        return false;
    if (operation->peer < 0)
        return are_members_stuck(graph, rank, &operation->comm);
    for (guint i = 0; i < graph->count; i++)
        if (graph->ranks[i]->state.rank == operation->peer)
            return graph->stuck[i];
    return false;
}

/* The rank that the call waits for, as an index; or -1. */
static int find_awaited(const struct graph *graph, const struct rank_status *rank,
                        const struct thread_call *call)
{
    for (guint i = 0; i < graph->count; i++) {
        const struct rank_status *other = graph->ranks[i];

        if (!graph->stuck[i])
            continue;
        if (call->kind >= WAIT_COLLECTIVE && !is_in_collective(other, call) &&
            (call->kind == WAIT_FINALIZE ||
             rank_status__has_member(rank, &call->comm, other->state.rank)))
            return (int)i;
        FOR_EACH_ELEMENT (struct operation, operation, rank->awaited)
            if (operation->peer == other->state.rank && is_operation_stuck(graph, rank, operation))
                return (int)i;
    }
    return -1;
}

/* One that waits for no message may be copying or reducing, after the others have left. */
static bool may_be_working(const struct rank_status *rank, const struct thread_call *collective)
{
    if (!strcmp(collective->name, "MPI_Barrier"))
        return false;
    FOR_EACH_ELEMENT (struct operation, operation, rank->pending)
        if (operation->internal || operation->peer == RANK_UNKNOWN)
            return collective->computes;
    return collective->computes || rank->state.pending_is_whole;
}

static bool is_call_stuck(const struct graph *graph, const struct rank_status *rank,
                          const struct thread_call *call)
{
    guint all = 0, stuck = 0;

    /* Whether or not it returns, that rank will never send or receive again. */
    if (call->kind == WAIT_FINALIZE)
        return true;
    /* A member that is not in it may have left already, so all of them must be stuck. */
    if (call->kind == WAIT_COLLECTIVE)
        return !may_be_working(rank, call) && are_members_stuck(graph, rank, &call->comm) &&
               find_awaited(graph, rank, call) >= 0;
    FOR_EACH_ELEMENT (struct operation, operation, rank->awaited) {
        all += operation->tid == call->tid;
        stuck += operation->tid == call->tid && is_operation_stuck(graph, rank, operation);
    }
    return stuck && (call->kind == WAIT_FOR_ALL || (call->kind == WAIT_FOR_ONE && stuck == all));
}

static void strike_out(struct graph *graph)
{
    for (bool changed = true; changed;) {
        changed = false;
        for (guint i = 0; i < graph->count; i++) {
            FOR_EACH_ELEMENT (struct thread_call, call, graph->ranks[i]->calls) {
                if (graph->stuck[i] && !is_call_stuck(graph, graph->ranks[i], call)) {
                    graph->stuck[i] = false;
                    changed = true;
                }
            }
        }
    }
}

static const struct thread_call *first_call(const struct rank_status *rank)
{
    return &g_array_index(rank->calls, struct thread_call, 0);
}

static void find_cycle(const struct graph *graph, GArray *cycle)
{
    g_autofree guint *visited_from = g_new0(guint, graph->count);

    for (guint start = 0; start < graph->count && !cycle->len; start++) {
        int at = graph->stuck[start] ? (int)start : -1;

        for (; at >= 0 && !visited_from[at];
             at = find_awaited(graph, graph->ranks[at], first_call(graph->ranks[at])))
            visited_from[at] = start + 1;
        for (int next = at; at >= 0 && visited_from[at] == start + 1 && (!cycle->len || next != at);
             next = find_awaited(graph, graph->ranks[next], first_call(graph->ranks[next])))
            g_array_append_val(cycle, graph->ranks[next]->state.rank);
    }
}

static void add_absence(const struct graph *graph, const struct rank_status *rank,
                        const struct thread_call *call, GArray *absences)
{
    struct absence absence = {call, rank_ranges__new(), rank_ranges__new(), call->comm.size};
    bool is_first = true;

    for (guint i = 0; i < graph->count; i++) {
        const struct rank_status *other = graph->ranks[i];

        if (!rank_status__has_member(rank, &call->comm, other->state.rank))
            continue;
        absence.unseen -= absence.unseen > 0;
        rank_ranges__add(is_in_collective(other, call) ? absence.present : absence.missing,
                         other->state.rank);
    }
    FOR_EACH_ELEMENT (struct absence, earlier, absences)
        is_first &= !is_in_collective(rank, earlier->call);
    g_array_append_val(absences, absence);
    if (!is_first || (!absence.missing->len && !absence.unseen))
        g_array_remove_index(absences, absences->len - 1);
}

static void clear_absence(gpointer absence)
{
    g_array_unref(((struct absence *)absence)->present);
    g_array_unref(((struct absence *)absence)->missing);
}

static void conclude(struct diagnosis *diagnosis, const struct graph *graph)
{
    bool any_waits = false, is_proven = true;

    for (guint i = 0; i < graph->count; i++) {
        const struct rank_status *rank = graph->ranks[i];

        FOR_EACH_ELEMENT (struct thread_call, call, rank->calls)
            if (call->kind == WAIT_COLLECTIVE && call->comm.members && rank->steady)
                add_absence(graph, rank, call, diagnosis->absences);
        if (!graph->stuck[i])
            continue;
        any_waits |= first_call(rank)->kind != WAIT_FINALIZE;
        is_proven &= rank->state.pending_is_whole || first_call(rank)->kind == WAIT_FINALIZE;
        rank_ranges__add(diagnosis->stuck, rank->state.rank);
    }
    if (any_waits)
        find_cycle(graph, diagnosis->cycle);
    else
        g_array_set_size(diagnosis->stuck, 0);
    diagnosis->is_deadlock = any_waits && is_proven;
}

void diagnosis__init(struct diagnosis *diagnosis, const GPtrArray *statuses)
{
    g_autofree bool *stuck = g_new0(bool, statuses->len);
    struct graph graph = {(void *)statuses->pdata, statuses->len, stuck};

    *diagnosis = (struct diagnosis){rank_ranges__new(), g_array_new(FALSE, FALSE, sizeof(s32)),
                                    false, g_array_new(FALSE, FALSE, sizeof(struct absence))};
    g_array_set_clear_func(diagnosis->absences, clear_absence);
    for (guint i = 0; i < graph.count; i++) {
        const struct rank_status *rank = graph.ranks[i];

        stuck[i] = rank->steady && rank->state.rank >= 0 && !rank->state.other_threads &&
                   (rank->ran || first_call(rank)->kind == WAIT_FINALIZE);
        /* While it copies one long message, it does not notice others that have come. */
        FOR_EACH_ELEMENT (struct operation, operation, rank->pending)
            stuck[i] = stuck[i] && !may_be_under_way(&graph, operation, rank->state.rank);
    }
    strike_out(&graph);
    conclude(diagnosis, &graph);
}

void diagnosis__clear(struct diagnosis *diagnosis)
{
    g_array_unref(diagnosis->stuck);
    g_array_unref(diagnosis->cycle);
    g_array_unref(diagnosis->absences);
}
