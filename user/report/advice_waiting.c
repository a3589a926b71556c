/* Advice on ranks that wait for other ranks. */
#include "report/advice_rules.h"
#include "report/matrix.h"
#include "report/phrases.h"

/* What a slow network would need. Only time beyond this is put down to the partner. */
#define MESSAGE_ALLOWANCE_NS 50e3
#define BYTE_ALLOWANCE_NS 4.0

/* A rank stands out if it has this many times the blame of an average one, or most of it. */
#define OUTSTANDING_RATIO 3
#define OUTSTANDING_SHARE 0.7

static double blame_ns(const struct blame *blame)
{
    return (double)blame->time_ns + (double)blame->shared_ns;
}

struct culprit {
    s32 rank;
    double ns, share; /* of all the blame */
    bool stands_out;
};

static struct culprit find_culprit(const struct groups *groups, const struct summary *summary)
{
    const GPtrArray *blames = groups__items(groups);
    struct culprit worst = {.rank = RANK_UNKNOWN};
    double total_ns = 0;

    for (guint i = 0; i < blames->len; i++) {
        const struct blame *blame = blames->pdata[i];

        total_ns += blame_ns(blame);
        if (blame_ns(blame) > worst.ns)
            worst = (struct culprit){.rank = blame->rank, .ns = blame_ns(blame)};
    }
    if (total_ns > 0) {
        worst.share = worst.ns / total_ns;
        worst.stands_out = worst.share >= OUTSTANDING_SHARE ||
                           worst.share * summary->wall_ns.ranks >= OUTSTANDING_RATIO;
    }
    return worst;
}

static struct quantity per_rank(double ns, const struct summary *summary)
{
    return units__time(spread__mean(
        &(struct spread){.ranks = summary->wall_ns.ranks, .total = ns, .max = G_MAXUINT64}));
}

static bool is_named(const char *call, const void *name)
{
    return call == name;
}

static bool can_wait(const char *call, const void *unused G_GNUC_UNUSED)
{
    return !g_str_has_prefix(call, "MPI_Init") && strcmp(call, "MPI_Finalize") != 0;
}

static double collective_wait_ns(const struct analysis *analysis)
{
    const GPtrArray *collectives = groups__items(analysis->collectives);
    double ns = 0;

    for (guint i = 0; i < collectives->len; i++)
        ns += (double)((const struct collective_summary *)collectives->pdata[i])->sum.wait_ns;
    return ns;
}

/* The time that ranks would save if all had the mean load. */
static double uneven_load_ns(const struct summary *summary)
{
    const struct spread *outside = &summary->outside_mpi_ns;
    double per_rank_ns = (double)outside->max - outside->total / outside->ranks;
    double ns = per_rank_ns * outside->ranks * summary->thread_ns / summary->wall_ns.total;

    /* Ranks that were watched for different times differ for that reason alone. */
    return MIN(ns, summary->complete ? summary->thread_ns : summary->mpi_ns.total);
}

static void explain_collective_waits(struct advice *advice, const struct advice_input *input,
                                     struct culprit late)
{
    const struct collective_summary *worst = groups__items(input->analysis->collectives)->pdata[0];
    g_autofree char *comm = comm_summary__label(worst->comm);
    bool partial =
        worst->sum.partial || worst->sum.split_count < worst->sum.count || !worst->comm->one_clock;

    advice__add_evidence(advice, "%s on %s waits %s%s per rank for the last rank to arrive.",
                         phrase__or_unknown(worst->sum.call), comm, partial ? "≥" : "",
                         per_rank((double)worst->sum.wait_ns, input->summary).text);
    if (late.rank >= 0)
        advice__add_evidence(advice, "Rank %d caused %s of the waiting seen in collectives.",
                             late.rank, units__percent(late.share).text);
    advice->call = worst->sum.call;
    advice__point_at_site(advice, input->summary, is_named, worst->sum.call);
}

bool rule__load_imbalance(struct advice *advice, const struct advice_input *input)
{
    const struct summary *summary = input->summary;
    const struct spread *outside = &summary->outside_mpi_ns;
    const char *mark = summary->estimated ? "~" : "";
    struct culprit late = find_culprit(input->analysis->late_ranks, summary);
    double uneven_ns = uneven_load_ns(summary), wait_ns = collective_wait_ns(input->analysis);
    /* When ranks take turns at being late, their totals are even, and only the waits tell. */
    bool takes_turns = wait_ns > 2 * uneven_ns && !late.stands_out;
    bool collectives_tell = wait_ns > 0 && wait_ns > uneven_ns / 4;
    bool skips_calls = advice__skips_calls(summary->record);
    s32 rank = collectives_tell && late.stands_out ? late.rank : outside->max_rank;

    if (outside->ranks < 2)
        return false;
    advice->stake_ns = MAX(uneven_ns, wait_ns);
    advice->estimated = summary->estimated || summary->missing_ranks->len > 0 || skips_calls ||
                        (wait_ns > uneven_ns && summary->hosts > 1);
    advice__add_evidence(advice, "Rank %s spends %s%s outside MPI, against a mean of %s%s.",
                         phrase__rank(outside->max_rank).text, mark, units__time(outside->max).text,
                         mark, units__time(spread__mean(outside)).text);
    if (skips_calls)
        advice__add_evidence(advice, "Calls that were not probed count as outside MPI.");
    if (collectives_tell)
        explain_collective_waits(advice, input, late);
    else
        advice__point_at_site(advice, summary, can_wait, NULL);
    if (takes_turns) {
        advice->title = g_strdup("Load imbalance: ranks take turns at being late");
        advice->remedy = "Even out the work within each step, or synchronize less often: merge "
                         "collectives, or overlap them with work through their nonblocking forms.";
        return true;
    }
    advice->title = g_strdup_printf("Load imbalance: rank %s is late", phrase__rank(rank).text);
    advice->remedy = "Spread the work before this call more evenly. If it is even, look for I/O "
                     "or serial work on the late rank, or for a slow node.";
    rank_ranges__add(advice->ranks, rank);
    return true;
}

static void describe_sender(struct advice *advice, const struct summary *summary, s32 sender)
{
    const GPtrArray *ranks = summary->record->ranks;

    for (guint i = 0; i < ranks->len; i++) {
        const struct rank *rank = ranks->pdata[i];

        if (rank->rank == sender && rank->wall_ns > 0)
            advice__add_evidence(
                advice, "That rank is itself in MPI for %s%s of its time.",
                rank__is_estimated(rank) ? "~" : "",
                units__percent((double)rank__mpi_ns(rank) / rank__thread_ns(rank)).text);
    }
}

static double allowance_for_bytes_ns(const struct summary *summary)
{
    g_autofree struct matrix *matrix = matrix__new(summary->record, 1);

    return (double)matrix->total.bytes * BYTE_ALLOWANCE_NS;
}

bool rule__late_sender(struct advice *advice, const struct advice_input *input)
{
    const struct summary *summary = input->summary;
    const GPtrArray *places = groups__items(input->analysis->awaited);
    struct culprit sender = find_culprit(input->analysis->senders, summary);
    double wait_ns = 0, allowance_ns = 0;

    for (guint i = 0; i < places->len; i++) {
        const struct awaited *sum = &((const struct awaited_summary *)places->pdata[i])->sum;

        if (!sum->receives)
            continue;
        if (!advice->call) {
            advice->call = sum->call;
            advice->stack = sum->stack;
        }
        wait_ns += (double)sum->time_ns + (double)sum->shared_ns;
        allowance_ns += (double)sum->count * MESSAGE_ALLOWANCE_NS;
    }

    allowance_ns += allowance_for_bytes_ns(summary);
    if (wait_ns <= allowance_ns)
        return false;
    advice->stake_ns = wait_ns - allowance_ns;
    advice->estimated = true;
    advice__add_evidence(advice, "Receives take %s%s per rank; a slow network would explain ~%s.",
                         input->analysis->is_lower_bound ? "≥" : "",
                         per_rank(wait_ns, summary).text, per_rank(allowance_ns, summary).text);
    advice->remedy = "Send as soon as the data is ready, or post the receive with MPI_Irecv and "
                     "do other work before the wait.";
    if (!sender.stands_out) {
        advice->title = g_strdup("Late senders: receives wait for messages not yet sent");
        return true;
    }
    advice->title = g_strdup_printf("Late sender: receives wait for rank %d", sender.rank);
    advice__add_evidence(advice, "~%s of the waiting with a known sender is for rank %d.",
                         units__percent(sender.share).text, sender.rank);
    describe_sender(advice, summary, sender.rank);
    rank_ranges__add(advice->ranks, sender.rank);
    return true;
}

static bool is_blocking_send(const char *call, const void *unused G_GNUC_UNUSED)
{
    static const char *const sends[] = {"MPI_Send", "MPI_Send_c", "MPI_Ssend", "MPI_Ssend_c", NULL};

    return call && g_strv_contains(sends, call);
}

bool rule__late_receiver(struct advice *advice, const struct advice_input *input)
{
    const struct summary *summary = input->summary;
    const GPtrArray *functions = groups__items(summary->functions);
    const struct call_summary *costliest = NULL;
    double send_ns = 0, allowance_ns = allowance_for_bytes_ns(summary);

    for (guint i = 0; i < functions->len; i++) {
        const struct call_summary *function = functions->pdata[i];

        if (!is_blocking_send(function->name, NULL))
            continue;
        costliest = costliest ?: function;
        /* Sampled time is left out, as nothing tells how many messages it stands for. */
        send_ns += (double)function->figures.time_ns;
        allowance_ns += (double)function->figures.count * MESSAGE_ALLOWANCE_NS;
    }
    if (!costliest || send_ns <= allowance_ns)
        return false;
    advice->title = g_strdup("Late receivers: sends wait for their messages to be taken");
    advice->stake_ns = send_ns - allowance_ns;
    advice->estimated = true;
    advice__add_evidence(advice, "Sends take %s%s per rank; a slow network would explain ~%s.",
                         summary->estimated ? "≥" : "", per_rank(send_ns, summary).text,
                         per_rank(allowance_ns, summary).text);
    advice__add_evidence(advice, "Rank %s spends the most time in %s.",
                         phrase__rank(costliest->time_ns.max_rank).text, costliest->name);
    advice__point_at_site(advice, summary, is_blocking_send, NULL);
    advice->remedy =
        "A large or synchronous send waits for its receiver. Post the receive earlier, "
        "or send with MPI_Isend and do other work before the wait.";
    return true;
}
