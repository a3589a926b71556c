/*
 * Starts from all ranks that stood still in blocking calls, and strikes out each that a rank
 * outside the set, or a message under way, could set free. Whatever is unknown counts as able to.
 */
#include "waits/diagnosis.h"

struct graph {
    struct rank_status *const *ranks;
    guint count;
    bool *stuck;
    GPtrArray *senders; /* the ranks that have a send pending */
    /* Most ranks of a large job ask the same, so these keep the last answers. */
    u64 stuck_members;
    guint last_absent;
};

static const struct thread_call *first_call(const struct rank_status *rank)
{
    return &g_array_index(rank->calls, struct thread_call, 0);
}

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
    status->ran_ns = status->steady && first_call(status)->run_ns > first_call(before)->run_ns
                         ? before->state.seen_ns
                         : before->ran_ns;
}

/* The index of the first rank that is not below this one. */
static guint index_from(const struct graph *graph, s32 rank)
{
    guint low = 0, high = graph->count;

    while (low < high) {
        guint middle = low + (high - low) / 2;

        if (graph->ranks[middle]->state.rank < rank)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* -1 if there is no status of it. */
static int index_of(const struct graph *graph, s32 rank)
{
    guint index = index_from(graph, rank);

    return rank >= 0 && index < graph->count && graph->ranks[index]->state.rank == rank ? (int)index
                                                                                        : -1;
}

/* The indices of a communicator's members that have a status, as one of them lists them. */
struct member_walk {
    const struct graph *graph;
    const GArray *ranges;
    u64 members;
    guint next_range, index, end;
};

static struct member_walk walk_members(const struct graph *graph, const struct rank_status *rank,
                                       const struct comm_view *comm)
{
    if (comm->id == WORLD_ID)
        return (struct member_walk){
            graph, rank->members, 0, rank->members->len, index_from(graph, 0), graph->count};
    return (struct member_walk){graph, rank->members, comm->members, 0, 0, 0};
}

static bool next_member(struct member_walk *walk, guint *index)
{
    while (walk->index >= walk->end && walk->next_range < walk->ranges->len) {
        const struct member_range *range =
            &g_array_index(walk->ranges, struct member_range, walk->next_range++);

        if (walk->members && range->members == walk->members && range->last < G_MAXINT32) {
            walk->index = index_from(walk->graph, range->first);
            walk->end = index_from(walk->graph, range->last + 1);
        }
    }
    *index = walk->index;
    return walk->index++ < walk->end;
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

    if (receive->internal && !send->internal && send->peer != RANK_UNKNOWN)
        return false;
    return send->sends && !receive->sends && (send->peer == to || send->peer == RANK_UNKNOWN) &&
           (receive->peer == from || receive->peer < 0) &&
           may_be_same_comm(&send->comm, &receive->comm) &&
           (send->tag < 0 || receive->tag < 0 || send->tag == receive->tag) &&
           (!are_both_known ||
            (send->internal == receive->internal && send->internal_tag == receive->internal_tag));
}

static bool meets_any(const struct operation *own, s32 rank, const GArray *others, s32 other_rank)
{
    FOR_EACH_ELEMENT (struct operation, other, others)
        if (may_match(own, rank, other, other_rank) || may_match(other, other_rank, own, rank))
            return true;
    return false;
}

static bool meets_rank(const struct operation *own, s32 rank, const struct rank_status *other)
{
    return meets_any(own, rank, other->pending, other->state.rank) ||
           meets_any(own, rank, other->awaited, other->state.rank);
}

static bool may_be_under_way(const struct graph *graph, const struct operation *own, s32 rank)
{
    int peer = index_of(graph, own->peer);

    if (own->peer >= 0)
        return peer >= 0 && meets_rank(own, rank, graph->ranks[peer]);
    for (guint i = 0; i < (own->sends ? graph->count : graph->senders->len); i++)
        if (meets_rank(own, rank, own->sends ? graph->ranks[i] : graph->senders->pdata[i]))
            return true;
    return false;
}

static size_t plain_name_length(const struct thread_call *call)
{
    return strlen(call->name) - (g_str_has_suffix(call->name, "_c") ? 2 : 0);
}

static bool may_be_same_collective(const struct thread_call *a, const struct thread_call *b)
{
    size_t length = plain_name_length(a);

    if (!may_be_same_comm(&a->comm, &b->comm) ||
        (a->root >= 0 && b->root >= 0 && a->root != b->root))
        return false;
    if (!*a->name || !*b->name)
        return a->kind == b->kind;
    return length == plain_name_length(b) && !strncmp(a->name, b->name, length);
}

static bool is_in_collective(const struct rank_status *rank, const struct thread_call *call)
{
    const GArray *calls = call->kind == WAIT_COLLECTIVE_REQUEST ? rank->collectives : rank->calls;

    FOR_EACH_ELEMENT (struct thread_call, own, calls)
        if (may_be_same_collective(own, call))
            return true;
    return false;
}

static bool are_members_stuck(struct graph *graph, const struct rank_status *rank,
                              const struct comm_view *comm)
{
    struct member_walk walk = walk_members(graph, rank, comm);
    u32 stuck = 0;

    if (!comm->members || comm->members == graph->stuck_members)
        return comm->members;
    for (guint i; next_member(&walk, &i) && graph->stuck[i];)
        stuck++;
    if (stuck == comm->size)
        graph->stuck_members = comm->members;
    return stuck == comm->size;
}

static bool is_operation_stuck(struct graph *graph, const struct rank_status *rank,
                               const struct operation *operation)
{
    int peer = index_of(graph, operation->peer);

    if (may_be_under_way(graph, operation, rank->state.rank))
        return false;
    if (operation->peer < 0)
        return are_members_stuck(graph, rank, &operation->comm);
    return peer >= 0 && graph->stuck[peer];
}

static bool is_absent(const struct graph *graph, guint index, const struct thread_call *collective)
{
    return graph->stuck[index] && !is_in_collective(graph->ranks[index], collective);
}

/* A stuck member that is not in the collective, as an index; or -1. */
static int find_absent(struct graph *graph, const struct rank_status *rank,
                       const struct thread_call *collective)
{
    static const struct comm_view world = {WORLD_ID, WORLD_ID, 0, ""};
    const struct comm_view *comm = collective->kind == WAIT_FINALIZE ? &world : &collective->comm;
    struct member_walk walk = walk_members(graph, rank, comm);

    if (is_absent(graph, graph->last_absent, collective) &&
        rank_status__has_member(rank, comm, graph->ranks[graph->last_absent]->state.rank))
        return (int)graph->last_absent;
    for (guint i; next_member(&walk, &i);)
        if (is_absent(graph, i, collective))
            return (int)(graph->last_absent = i);
    return -1;
}

enum evidence {
    SEEMS_TO_WORK,
    MAY_WAIT,
    WAITS,
};

/* One that waits for no message may be copying or reducing, after the others have left. */
static enum evidence weigh(const struct rank_status *rank, const struct thread_call *collective)
{
    enum evidence evidence = rank->state.pending_is_whole ? SEEMS_TO_WORK : MAY_WAIT;

    if (collective->computes)
        return SEEMS_TO_WORK;
    if (collective->is_brief || !strcmp(collective->name, "MPI_Barrier"))
        return WAITS;
    FOR_EACH_ELEMENT (struct operation, operation, rank->pending) {
        if (operation->comm.size && !may_be_same_comm(&operation->comm, &collective->comm))
            continue;
        /* It may as well be one of the program's, or a message that came early. */
        if (operation->peer == RANK_UNKNOWN)
            evidence = MAY_WAIT;
        else if (operation->internal)
            return WAITS;
    }
    return evidence;
}

/* A member that is not in it may have left already, so all of them must be stuck. */
static bool is_collective_stuck(struct graph *graph, const struct rank_status *rank,
                                const struct thread_call *collective)
{
    return weigh(rank, collective) != SEEMS_TO_WORK &&
           are_members_stuck(graph, rank, &collective->comm) &&
           find_absent(graph, rank, collective) >= 0;
}

/* The rank that the call waits for, as an index; or -1. */
static int find_awaited(struct graph *graph, const struct rank_status *rank,
                        const struct thread_call *call)
{
    if (call->kind == WAIT_COLLECTIVE || call->kind == WAIT_FINALIZE)
        return find_absent(graph, rank, call);
    FOR_EACH_ELEMENT (struct operation, operation, rank->awaited)
        if (operation->peer >= 0 && is_operation_stuck(graph, rank, operation))
            return index_of(graph, operation->peer);
    FOR_EACH_ELEMENT (struct thread_call, collective, rank->collectives)
        if (collective->tid && is_collective_stuck(graph, rank, collective))
            return find_absent(graph, rank, collective);
    return -1;
}

static bool is_call_stuck(struct graph *graph, const struct rank_status *rank,
                          const struct thread_call *call)
{
    guint all = 0, stuck = 0;

    if (call->computes)
        return false;
    /* Whether or not it returns, that rank will never send or receive again. */
    if (call->kind == WAIT_FINALIZE)
        return true;
    if (call->kind == WAIT_COLLECTIVE)
        return is_collective_stuck(graph, rank, call);
    FOR_EACH_ELEMENT (struct operation, operation, rank->awaited) {
        all += operation->tid == call->tid;
        stuck += operation->tid == call->tid && is_operation_stuck(graph, rank, operation);
    }
    FOR_EACH_ELEMENT (struct thread_call, collective, rank->collectives) {
        all += collective->tid == call->tid;
        stuck += collective->tid == call->tid && is_collective_stuck(graph, rank, collective);
    }
    return stuck && (call->kind == WAIT_FOR_ALL || (call->kind == WAIT_FOR_ONE && stuck == all));
}

/* To and fro, so that a chain of waits in either direction takes few passes. */
static void strike_out(struct graph *graph)
{
    for (bool changed = true, goes_up = true; changed; goes_up = !goes_up) {
        changed = false;
        for (guint step = 0; step < graph->count; step++) {
            guint i = goes_up ? step : graph->count - 1 - step;

            FOR_EACH_ELEMENT (struct thread_call, call, graph->ranks[i]->calls) {
                if (graph->stuck[i] && !is_call_stuck(graph, graph->ranks[i], call)) {
                    graph->stuck[i] = false;
                    graph->stuck_members = 0;
                    changed = true;
                }
            }
        }
    }
}

static void find_cycle(struct graph *graph, GArray *cycle)
{
    g_autofree guint *visited_from = g_new0(guint, graph->count);
    g_autofree int *next = g_new(int, graph->count);

    graph->last_absent = 0;
    for (guint start = 0; start < graph->count && !cycle->len; start++) {
        int at = graph->stuck[start] ? (int)start : -1;

        for (; at >= 0 && !visited_from[at]; at = next[at]) {
            visited_from[at] = start + 1;
            next[at] = find_awaited(graph, graph->ranks[at], first_call(graph->ranks[at]));
        }
        for (int i = at; at >= 0 && visited_from[at] == start + 1 && (!cycle->len || i != at);
             i = next[i])
            g_array_append_val(cycle, graph->ranks[i]->state.rank);
    }
}

static int compare_indices(gconstpointer left, gconstpointer right)
{
    return (int)*(const guint *)left - (int)*(const guint *)right;
}

static void add_absence(const struct graph *graph, const struct rank_status *rank,
                        const struct thread_call *call, GArray *absences)
{
    struct member_walk walk = walk_members(graph, rank, &call->comm);

    if (!call->comm.members || !*call->name)
        return;
    FOR_EACH_ELEMENT (struct absence, earlier, absences)
        if (may_be_same_collective(earlier->call, call))
            return;

    struct absence absence = {call, rank_ranges__new(), rank_ranges__new(), call->comm.size};
    g_autoptr(GArray) members = g_array_new(FALSE, FALSE, sizeof(guint));

    for (guint i; members->len < graph->count && next_member(&walk, &i);)
        g_array_append_val(members, i);
    g_array_sort(members, compare_indices);
    FOR_EACH_ELEMENT (guint, index, members) {
        const struct rank_status *other = graph->ranks[*index];

        if (other->lacks_collectives && call->kind == WAIT_COLLECTIVE_REQUEST)
            continue;
        absence.unseen -= absence.unseen > 0;
        rank_ranges__add(is_in_collective(other, call) ? absence.present : absence.missing,
                         other->state.rank);
    }
    g_array_append_val(absences, absence);
}

static void clear_absence(gpointer absence)
{
    g_array_unref(((struct absence *)absence)->present);
    g_array_unref(((struct absence *)absence)->missing);
}

static void find_absences(const struct graph *graph, GArray *absences)
{
    for (guint i = 0; i < graph->count; i++) {
        const struct rank_status *rank = graph->ranks[i];

        FOR_EACH_ELEMENT (struct thread_call, call, rank->calls)
            if (call->kind == WAIT_COLLECTIVE && rank->steady)
                add_absence(graph, rank, call, absences);
        FOR_EACH_ELEMENT (struct thread_call, collective, rank->collectives)
            if (collective->tid && rank->steady)
                add_absence(graph, rank, collective, absences);
    }
    for (guint i = absences->len; i-- > 0;) {
        const struct absence *absence = &g_array_index(absences, struct absence, i);

        if (!absence->missing->len && !absence->unseen)
            g_array_remove_index(absences, i);
    }
}

static bool is_sure_to_wait(const struct rank_status *rank)
{
    FOR_EACH_ELEMENT (struct thread_call, call, rank->calls)
        if (call->kind == WAIT_COLLECTIVE && weigh(rank, call) != WAITS)
            return false;
    FOR_EACH_ELEMENT (struct thread_call, collective, rank->collectives)
        if (collective->tid && weigh(rank, collective) == MAY_WAIT)
            return false;
    return rank->state.pending_is_whole || first_call(rank)->kind == WAIT_FINALIZE;
}

static void conclude(struct diagnosis *diagnosis, struct graph *graph)
{
    bool any_waits = false, is_proven = true;

    for (guint i = 0; i < graph->count; i++) {
        const struct rank_status *rank = graph->ranks[i];

        if (!graph->stuck[i])
            continue;
        any_waits |= first_call(rank)->kind != WAIT_FINALIZE;
        is_proven &= is_sure_to_wait(rank);
        rank_ranges__add(diagnosis->stuck, rank->state.rank);
    }
    if (any_waits)
        find_cycle(graph, diagnosis->cycle);
    else
        g_array_set_size(diagnosis->stuck, 0);
    diagnosis->is_deadlock = any_waits && is_proven;
}

static bool has_send(const GArray *operations)
{
    FOR_EACH_ELEMENT (struct operation, operation, operations)
        if (operation->sends)
            return true;
    return false;
}

static bool stood_still(const struct graph *graph, const struct rank_status *rank)
{
    if (!rank->steady || rank->state.rank < 0 || rank->state.other_threads ||
        (!rank->ran_ns && first_call(rank)->kind != WAIT_FINALIZE))
        return false;
    /* While it copies one long message, or reduces, it does not notice others that have come. */
    FOR_EACH_ELEMENT (struct operation, operation, rank->pending)
        if (may_be_under_way(graph, operation, rank->state.rank))
            return false;
    FOR_EACH_ELEMENT (struct thread_call, collective, rank->collectives)
        if (collective->computes)
            return false;
    return true;
}

void diagnosis__init(struct diagnosis *diagnosis, const GPtrArray *statuses)
{
    g_autofree bool *stuck = g_new0(bool, statuses->len);
    g_autoptr(GPtrArray) senders = g_ptr_array_new();
    struct graph graph = {(void *)statuses->pdata, statuses->len, stuck, senders, 0, 0};

    *diagnosis = (struct diagnosis){rank_ranges__new(), g_array_new(FALSE, FALSE, sizeof(s32)),
                                    false, g_array_new(FALSE, FALSE, sizeof(struct absence))};
    g_array_set_clear_func(diagnosis->absences, clear_absence);
    FOR_EACH (struct rank_status, rank, statuses)
        if (has_send(rank->pending) || has_send(rank->awaited))
            g_ptr_array_add(senders, rank);
    for (guint i = 0; i < graph.count; i++)
        stuck[i] = stood_still(&graph, graph.ranks[i]);
    strike_out(&graph);
    find_absences(&graph, diagnosis->absences);
    conclude(diagnosis, &graph);
}

void diagnosis__clear(struct diagnosis *diagnosis)
{
    g_array_unref(diagnosis->stuck);
    g_array_unref(diagnosis->cycle);
    g_array_unref(diagnosis->absences);
}
