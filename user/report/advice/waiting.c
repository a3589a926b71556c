/* Advice on ranks that wait for the partner of a message. */
#include "report/advice/rules.h"
#include "report/analysis/matrix.h"
#include "report/analysis/sizes.h"
#include "report/layout/cell.h"

/* What the transfer itself could take. Only time beyond this is put down to the partner. */
struct medium {
    const char *name;
    double message_ns, byte_ns;
};

static const struct medium network = {"a slow network", 50e3, 4};
static const struct medium memory = {"copying within the node", 10e3, 2};

struct transfers {
    const struct medium *medium;
    struct groups *sites; /* struct figures */
    u64 all_bytes;
    double time_ns, explained_ns; /* of the lines so far */
};

static struct figures *figures_at(const struct transfers *transfers, const char *call,
                                  const struct stack *stack)
{
    return groups__get(transfers->sites, (struct group_key){.names = {call}, .stacks = {stack}});
}

static struct transfers transfers__of(const struct summary *summary)
{
    g_autofree struct matrix *matrix = matrix__new(summary->record, 1);
    bool on_one_node = summary->hosts == 1 && summary->record->size == summary->record->ranks->len;
    struct transfers transfers = {on_one_node ? &memory : &network,
                                  groups__new(sizeof(struct figures)),
                                  .all_bytes = matrix->total.bytes};

    FOR_EACH (struct call_summary, site, groups__items(summary->sites))
        *figures_at(&transfers, site->name, site->stack) = site->figures;
    return transfers;
}

/* The most that the operations begun at a line can have moved. */
static double most_bytes(const struct transfers *transfers, const struct advice_line *line)
{
    const struct figures *site = figures_at(transfers, line->call, line->stack);
    u64 received =
        capped_sum(site->bytes_received, MIN(site->hidden_capacity_bytes, transfers->all_bytes));

    /* A persistent request's bytes count where it is started. */
    if (!site->count || site->unsized || (line->call && strstr(line->call, "_init")))
        return (double)transfers->all_bytes;
    return (double)MAX(site->bytes_sent, received);
}

/* Returns the share of the line's time that its transfers do not explain. */
static double unexplained_share(struct transfers *transfers, const struct advice_line *line,
                                u64 count)
{
    const struct medium *medium = transfers->medium;
    double explained_ns =
        MIN((double)count * medium->message_ns + most_bytes(transfers, line) * medium->byte_ns,
            line->ns);

    transfers->time_ns += line->ns;
    transfers->explained_ns += explained_ns;
    return line->ns > 0 ? 1 - explained_ns / line->ns : 0;
}

static void describe_transfers(struct advice *advice, const struct summary *summary,
                               const struct transfers *transfers, const char *subject,
                               enum mark mark)
{
    advice->estimated = true;
    advice__add_evidence(
        advice, "%s take %s%s per rank; %s would explain ~%s.", subject, mark__sign(mark),
        units__time(advice__per_rank_ns(transfers->time_ns, summary)).text, transfers->medium->name,
        units__time(advice__per_rank_ns(transfers->explained_ns, summary)).text);
}

static struct advice_line line_of(const struct awaited *sum)
{
    return (struct advice_line){sum->call, sum->stack, !sum->blocking,
                                (double)sum->time_ns + (double)sum->shared_ns};
}

static void describe_sender(struct advice *advice, const struct summary *summary,
                            struct late_rank sender)
{
    advice->title = g_strdup_printf("Late sender: receives wait for rank %d", sender.rank);
    advice->says_who_is_late = true;
    rank_ranges__add(advice->ranks, sender.rank);
    advice__add_evidence(advice, "%s of the rest is spent waiting for rank %d.",
                         cell__share(MARK_ESTIMATE, sender.share).text, sender.rank);

    const struct rank *rank = record__find_rank(summary->record, sender.rank);

    if (rank && rank->wall_ns > 0)
        advice__add_evidence(advice, "That rank is itself in MPI for %s of its time.",
                             cell__share(rank__is_estimated(rank) ? MARK_ESTIMATE : MARK_EXACT,
                                         rank__mpi_share(rank))
                                 .text);
}

/* A shared wait names no sender, since any of its operations may have caused it. */
static struct late_rank find_late_sender(const struct advice_input *input, const double *shares)
{
    const GPtrArray *places = groups__items(input->analysis->awaited);
    g_autoptr(groups_t) blames = groups__new(sizeof(struct blame));
    double total_ns = 0;

    for (guint i = 0; i < places->len; i++) {
        const struct awaited_summary *place = places->pdata[i];

        total_ns += shares[i] * line_of(&place->sum).ns;
        FOR_EACH (struct blame, blame, groups__items(place->senders)) {
            double ns = shares[i] * (double)blame->time_ns;

            analysis__blame_sender(blames, &(struct awaited){.receives = true,
                                                             .source = blame->rank,
                                                             .time_ns = ns < (double)blame->time_ns
                                                                            ? (u64)ns
                                                                            : blame->time_ns});
        }
    }
    return advice__find_late_rank(blames, total_ns, input->summary);
}

static double time_for_sender_ns(const struct awaited_summary *place, s32 sender)
{
    FOR_EACH (struct blame, blame, groups__items(place->senders))
        if (blame->rank == sender)
            return (double)blame->time_ns;
    return 0;
}

bool rule__late_sender(struct advice *advice, const struct advice_input *input)
{
    const GPtrArray *places = groups__items(input->analysis->awaited);
    struct transfers transfers = transfers__of(input->summary);
    g_autofree double *shares = g_new0(double, places->len + 1);

    for (guint i = 0; i < places->len; i++) {
        const struct awaited *sum = &((const struct awaited_summary *)places->pdata[i])->sum;
        struct advice_line line = line_of(sum);

        if (sum->receives)
            shares[i] = unexplained_share(&transfers, &line, sum->count);
    }
    groups__free(transfers.sites);

    struct late_rank sender = find_late_sender(input, shares);

    for (guint i = 0; i < places->len; i++) {
        const struct awaited_summary *place = places->pdata[i];
        struct advice_line line = line_of(&place->sum);

        line.ns =
            shares[i] * (sender.stands_out ? time_for_sender_ns(place, sender.rank) : line.ns);
        advice__add_line(advice, line);
    }
    if (!advice->lines->len)
        return false;
    describe_transfers(advice, input->summary, &transfers, "Receives", input->analysis->marks.time);
    advice->remedy = "Send as soon as the data is ready, or post the receive with MPI_Irecv and "
                     "do other work before the wait.";
    if (sender.stands_out)
        describe_sender(advice, input->summary, sender);
    else
        advice->title = g_strdup("Late senders: receives wait for messages not yet sent");
    return true;
}

bool advice__is_blocking_send(const char *call)
{
    static const char *const sends[] = {"MPI_Send", "MPI_Send_c", "MPI_Ssend", "MPI_Ssend_c", NULL};

    return call && g_strv_contains(sends, call);
}

static void add_send(struct advice *advice, struct transfers *transfers, struct advice_line line,
                     u64 count)
{
    line.ns *= unexplained_share(transfers, &line, count);
    advice__add_line(advice, line);
}

bool rule__late_receiver(struct advice *advice, const struct advice_input *input)
{
    const struct summary *summary = input->summary;
    struct transfers transfers = transfers__of(summary);

    /* Uncounted calls' time is left out, as nothing tells how many messages it stands for. */
    FOR_EACH (struct call_summary, site, groups__items(summary->sites))
        if (advice__is_blocking_send(site->name))
            add_send(advice, &transfers,
                     (struct advice_line){site->name, site->stack, false, site->counted_ns},
                     site->figures.count);
    /* So is shared time: a send that is waited for along with receives has mostly ended long
     * before. */
    FOR_EACH (struct awaited_summary, place, groups__items(input->analysis->awaited))
        if (!place->sum.receives && call__sends(place->sum.call))
            add_send(advice, &transfers,
                     (struct advice_line){place->sum.call, place->sum.stack, true,
                                          (double)place->sum.time_ns},
                     place->sum.count);
    groups__free(transfers.sites);
    if (!advice->lines->len)
        return false;
    advice->title = g_strdup("Late receivers: sends wait for their messages to be taken");
    describe_transfers(advice, summary, &transfers, "Sends",
                       mark__of_time(summary->misses_calls, summary->estimated));
    advice->remedy =
        "A large or synchronous send waits for its receiver. Post the receive earlier, "
        "or send with MPI_Isend and do other work before the wait.";
    return true;
}
