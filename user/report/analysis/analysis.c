#include "report/analysis/analysis.h"

#include "bpf/shared/breakdown_types.h"
#include "report/layout/describe.h"

static void add_blame(struct groups *blames, struct blame blame)
{
    if (blame.rank < 0 || !(blame.time_ns | blame.shared_ns))
        return;

    struct blame *sum = groups__get(blames, (struct group_key){.variant = blame.rank});

    sum->rank = blame.rank;
    CAPPED_ADD(sum, &blame, time_ns);
    CAPPED_ADD(sum, &blame, shared_ns);
}

void analysis__blame_sender(struct groups *blames, const struct awaited *awaited)
{
    if (awaited->receives)
        add_blame(blames, (struct blame){awaited->source, awaited->time_ns, awaited->shared_ns});
}

/* A large-count function is kept under its plain form. */
static bool is_partly_timed(const struct rank *rank, const char *collective)
{
    FOR_EACH_ELEMENT (struct call, call, rank->calls) {
        if (!figures__is_partly_timed(&call->figures) || !call->name || !collective ||
            !g_str_has_prefix(call->name, collective))
            continue;
        if (call->name == collective || !strcmp(call->name + strlen(collective), "_c"))
            return true;
    }
    return false;
}

static void add_collective(struct analysis *analysis, const struct comm_summary *comm,
                           const struct rank *rank, const struct collective *collective)
{
    struct collective_summary *summary =
        groups__get(analysis->collectives,
                    (struct group_key){.names = {collective->call}, .variant = comm->comm.id});
    struct blame blame = {.rank = rank->rank, .time_ns = collective->caused_ns};

    if (!summary->comm) {
        summary->comm = comm;
        summary->sum.call = collective->call;
        summary->late = groups__new_array(analysis->collectives, sizeof(struct blame));
    }
    CAPPED_ADD(&summary->sum, collective, count);
    CAPPED_ADD(&summary->sum, collective, time_ns);
    CAPPED_ADD(&summary->sum, collective, split_count);
    CAPPED_ADD(&summary->sum, collective, split_ns);
    CAPPED_ADD(&summary->sum, collective, wait_ns);
    CAPPED_ADD(&summary->sum, collective, caused_ns);
    summary->sum.partial |= collective->partial;
    summary->estimated |= is_partly_timed(rank, collective->call);
    if (blame.time_ns && blame.rank >= 0)
        g_array_append_val(summary->late, blame);
    add_blame(analysis->late_ranks, blame);
}

static void add_comm(struct analysis *analysis, const struct rank *rank,
                     const struct communicator *comm)
{
    struct comm_summary *sum =
        groups__get(analysis->comms, (struct group_key){.variant = comm->id});

    if (!sum->ranks) {
        sum->comm = *comm;
        sum->comm.collectives = NULL;
        sum->ranks = groups__new_array(analysis->comms, sizeof(struct rank_range));
        sum->host = rank->host;
    } else {
        CAPPED_ADD(&sum->comm, comm, calls);
        CAPPED_ADD(&sum->comm, comm, time_ns);
        CAPPED_ADD(&sum->comm, comm, request_ns);
        sum->comm.instances = MAX(sum->comm.instances, comm->instances);
        sum->comm.matched &= comm->matched;
        sum->comm.name = sum->comm.name ?: comm->name;
        sum->host = sum->host == rank->host ? sum->host : NULL;
    }
    sum->rank_count++;
    sum->one_clock = comm->id == COMM_ID_SELF ||
                     (sum->host && sum->comm.matched && sum->rank_count == comm->size);
    rank_ranges__add(sum->ranks, rank->rank);
    FOR_EACH_ELEMENT (struct collective, collective, comm->collectives)
        add_collective(analysis, sum, rank, collective);
}

static void add_awaited(struct analysis *analysis, const struct awaited *awaited)
{
    struct group_key key = {{awaited->call}, {awaited->stack}, awaited->receives};
    struct awaited_summary *summary = groups__get(analysis->awaited, key);

    if (!summary->senders) {
        summary->sum = *awaited;
        summary->sum.source = RANK_UNKNOWN;
        summary->senders = groups__new(sizeof(struct blame));
    } else {
        CAPPED_ADD(&summary->sum, awaited, count);
        CAPPED_ADD(&summary->sum, awaited, time_ns);
        CAPPED_ADD(&summary->sum, awaited, shared_ns);
    }
    analysis__blame_sender(summary->senders, awaited);
    analysis__blame_sender(analysis->senders, awaited);
}

static bool has_losses(const struct rank *rank)
{
    return rank__has_lost(rank, "communicators") || rank__has_lost(rank, "collectives") ||
           rank__has_lost(rank, "waits") || rank__has_lost(rank, "handles");
}

/* As under --no-breakdown, in a window, or with a library whose objects cannot be read. */
static bool lacks_breakdown(const struct rank *rank)
{
    FOR_EACH_ELEMENT (struct call, call, rank->calls)
        if (!g_strcmp0(call->class_name, "p2p") || !g_strcmp0(call->class_name, "collective"))
            return !rank->communicators->len;
    return false;
}

static void add_rank(struct analysis *analysis, const struct rank *rank)
{
    u64 wait_ns = 0;

    FOR_EACH_ELEMENT (struct call, call, rank->calls)
        if (g_strcmp0(call->class_name, "wait") == 0)
            wait_ns = capped_sum(wait_ns, figures__total_ns(&call->figures));
    FOR_EACH_ELEMENT (struct communicator, comm, rank->communicators)
        add_comm(analysis, rank, comm);
    FOR_EACH_ELEMENT (struct awaited, awaited, rank->awaited) {
        add_awaited(analysis, awaited);
        if (!awaited->blocking)
            wait_ns -= MIN(wait_ns, capped_sum(awaited->time_ns, awaited->shared_ns));
    }
    analysis->unattributed_wait_ns = capped_sum(analysis->unattributed_wait_ns, wait_ns);
}

static struct breakdown_marks find_marks(const struct record *record)
{
    bool some_missed = false, estimated = false;

    FOR_EACH (struct rank, rank, record->ranks) {
        some_missed |= rank__misses_calls(rank) || rank->communicators_partial ||
                       has_losses(rank) || lacks_breakdown(rank);
        estimated |= rank__is_estimated(rank);
    }
    return (struct breakdown_marks){mark__at_least_if(some_missed),
                                    mark__of_time(some_missed, estimated)};
}

static int compare_blames(gconstpointer left, gconstpointer right)
{
    const struct blame *a = left, *b = right;

    return DESCENDING(a->time_ns, b->time_ns) ?: DESCENDING(a->shared_ns, b->shared_ns);
}

static int compare_blame_items(gconstpointer left, gconstpointer right)
{
    return compare_blames(*(void *const *)left, *(void *const *)right);
}

static int compare_comms(gconstpointer left, gconstpointer right)
{
    return DESCENDING(comm_summary__time_ns(*(void *const *)left),
                      comm_summary__time_ns(*(void *const *)right));
}

static int compare_collectives(gconstpointer left, gconstpointer right)
{
    const struct collective_summary *a = *(void *const *)left, *b = *(void *const *)right;

    return DESCENDING(a->sum.wait_ns, b->sum.wait_ns) ?: DESCENDING(a->sum.time_ns, b->sum.time_ns);
}

static int compare_awaited(gconstpointer left, gconstpointer right)
{
    const struct awaited_summary *a = *(void *const *)left, *b = *(void *const *)right;

    return DESCENDING(capped_sum(a->sum.time_ns, a->sum.shared_ns),
                      capped_sum(b->sum.time_ns, b->sum.shared_ns));
}

static void sort(struct analysis *analysis)
{
    g_ptr_array_sort(groups__items(analysis->comms), compare_comms);
    g_ptr_array_sort(groups__items(analysis->collectives), compare_collectives);
    g_ptr_array_sort(groups__items(analysis->awaited), compare_awaited);
    g_ptr_array_sort(groups__items(analysis->late_ranks), compare_blame_items);
    g_ptr_array_sort(groups__items(analysis->senders), compare_blame_items);
    FOR_EACH (struct collective_summary, collective, groups__items(analysis->collectives))
        g_array_sort(collective->late, compare_blames);
    FOR_EACH (struct awaited_summary, awaited, groups__items(analysis->awaited))
        g_ptr_array_sort(groups__items(awaited->senders), compare_blame_items);
}

struct analysis *analysis__new(const struct record *record)
{
    struct analysis *analysis = g_new0(struct analysis, 1);

    analysis->comms = groups__new(sizeof(struct comm_summary));
    analysis->collectives = groups__new(sizeof(struct collective_summary));
    analysis->awaited = groups__new(sizeof(struct awaited_summary));
    analysis->late_ranks = groups__new(sizeof(struct blame));
    analysis->senders = groups__new(sizeof(struct blame));
    FOR_EACH (struct rank, rank, record->ranks)
        add_rank(analysis, rank);
    sort(analysis);
    analysis->marks = find_marks(record);
    FOR_EACH (struct comm_summary, comm, groups__items(analysis->comms))
        comm->marks = analysis->marks;
    FOR_EACH (struct awaited_summary, awaited, groups__items(analysis->awaited))
        awaited->marks = analysis->marks;
    return analysis;
}

void analysis__free(struct analysis *analysis)
{
    FOR_EACH (struct awaited_summary, awaited, groups__items(analysis->awaited))
        groups__free(awaited->senders);
    groups__free(analysis->comms);
    groups__free(analysis->collectives);
    groups__free(analysis->awaited);
    groups__free(analysis->late_ranks);
    groups__free(analysis->senders);
    g_free(analysis);
}

u64 collective__transfer_ns(const struct collective *collective)
{
    return collective->split_ns - MIN(collective->wait_ns, collective->split_ns);
}

u64 comm_summary__time_ns(const struct comm_summary *comm)
{
    return capped_sum(comm->comm.time_ns, comm->comm.request_ns);
}

char *comm_summary__label(const struct comm_summary *summary)
{
    const struct communicator *comm = &summary->comm;

    if (comm->name)
        return g_strdup(comm->name);
    if (!comm->made_by)
        return g_strdup("(made unseen)");

    g_autofree char *place = describe__place(comm->stack ? comm->stack->frames : NULL);

    return g_strdup_printf("%s at %s", comm->made_by, place);
}
