/*
 * Advice on uneven load. There are two kinds of evidence, and an item rests on one of them alone:
 * the ranks' time outside MPI, or the waiting in collectives, which shows what the totals hide.
 */
#include "report/advice/rules.h"
#include "report/analysis/marks.h"
#include "report/layout/describe.h"

/* A rank is among the late ones if it has this much of the longest rank's lead over the mean. */
#define LATE_LEAD_SHARE 0.75
/* A delay of its own explains a rank's lateness from this share of it. */
#define EXPLAINING_SHARE 0.5

#define SPREAD_THE_WORK                                                                            \
    "Spread the work before this call more evenly. If it is even, look for I/O or serial work on " \
    "the late rank, or for a slow node."

static struct group_key key_of(const char *call, const struct stack *stack)
{
    return (struct group_key){.names = {call}, .stacks = {stack}};
}

static void add_to_line(struct groups *lines, const char *call, const struct stack *stack,
                        double ns)
{
    struct advice_line *line = groups__get(lines, key_of(call, stack));

    *line = (struct advice_line){call, line->stack ?: stack, .ns = line->ns + ns};
}

static void name_late_ranks(struct advice *advice, bool are_several)
{
    advice->title =
        g_strdup_printf("Load imbalance: %s %s late", describe__ranks(advice->ranks).text,
                        are_several ? "are" : "is");
    advice->remedy = SPREAD_THE_WORK;
    advice->says_who_is_late = true;
}

/* The time that ranks would save if all had the mean load. */
static double uneven_load_ns(const struct summary *summary)
{
    const struct spread *outside = &summary->outside_mpi_ns;
    double per_rank_ns = (double)outside->max - outside->total / outside->ranks;
    double ns = per_rank_ns * outside->ranks;

    /* Ranks that were traced for different times differ for that reason alone. */
    return MIN(ns, summary->complete ? summary->own_ns.total : summary->mpi_ns.total);
}

static GPtrArray *find_heaviest_ranks(const struct summary *summary)
{
    const struct spread *outside = &summary->outside_mpi_ns;
    double mean_ns = outside->total / outside->ranks;
    double least_ns = mean_ns + LATE_LEAD_SHARE * ((double)outside->max - mean_ns);
    GPtrArray *heaviest = g_ptr_array_new();

    FOR_EACH (struct rank, rank, summary->record->ranks)
        if ((double)rank__outside_mpi_ns(rank) >= least_ns)
            g_ptr_array_add(heaviest, rank);
    return heaviest;
}

/* What late ranks have more outside MPI, the others have more inside, at one line or another. */
static void add_lines_where_others_wait(struct advice *advice, const struct summary *summary,
                                        const GPtrArray *late)
{
    g_autoptr(groups_t) lines = groups__new(sizeof(struct advice_line));
    double weight = (double)summary->wall_ns.ranks / late->len;

    FOR_EACH (struct call_summary, site, groups__items(summary->sites))
        add_to_line(lines, site->name, site->stack, site->time_ns.total);
    FOR_EACH (struct rank, rank, late)
        FOR_EACH_ELEMENT (struct site, site, rank->sites)
            add_to_line(lines, site->call, site->stack,
                        -weight * (double)figures__total_ns(&site->figures));
    /* A rank that finishes early waits in MPI_Finalize, but MPI_Init comes before any work. */
    FOR_EACH (struct advice_line, line, groups__items(lines))
        if (line->call && !g_str_has_prefix(line->call, "MPI_Init"))
            advice__add_line(advice, *line);
}

static double mean_cpu_wait_ns(const GPtrArray *ranks)
{
    double ns = 0;

    FOR_EACH (struct rank, rank, ranks)
        ns += rank__starved_ns(rank);
    return ns / ranks->len;
}

static bool advise_from_totals(struct advice *advice, const struct summary *summary,
                               double stake_ns)
{
    const struct spread *outside = &summary->outside_mpi_ns;
    const char *mark = summary->estimated ? "~" : "";
    g_autoptr(GPtrArray) late = find_heaviest_ranks(summary);

    if (!late->len)
        return false;
    FOR_EACH (struct rank, rank, late)
        rank_ranges__add(advice->ranks, rank->rank);
    name_late_ranks(advice, late->len > 1);
    add_lines_where_others_wait(advice, summary, late);
    advice__fit_lines(advice, stake_ns);
    advice->estimated = summary->estimated || summary->missing_ranks->len || summary->skips_calls;
    advice__add_evidence(advice, "Rank %s spends %s%s outside MPI, against a mean of %s%s.",
                         cell__rank(outside->max_rank).text, mark, units__time(outside->max).text,
                         mark, units__time(spread__mean(outside)).text);
    if (summary->skips_calls)
        advice__add_evidence(advice, "Calls that were not probed count as outside MPI.");
    if (mean_cpu_wait_ns(late) - mean_cpu_wait_ns(summary->record->ranks) >=
        EXPLAINING_SHARE * (double)(outside->max - spread__mean(outside)))
        advice->follows_from = "shared_cores";
    return true;
}

/* One blocking collective over all communicators. */
struct waiting {
    double ns;      /* that the item is about */
    double room_ns; /* the sum of its lines' room */
};

/*
 * Waiting is kept by function, and is divided among its lines by the room that each has for it:
 * the time beyond what its calls would take if all were as fast as the fastest on any rank.
 */
static struct groups *find_room(const struct summary *summary, s32 late_rank)
{
    g_autoptr(groups_t) fastest = groups__new(sizeof(u64));
    struct groups *lines = groups__new(sizeof(struct advice_line));

    FOR_EACH (struct call_summary, site, groups__items(summary->sites))
        *(u64 *)groups__get(fastest, key_of(site->name, site->stack)) = site->figures.min_ns;
    FOR_EACH (struct rank, rank, summary->record->ranks) {
        if (late_rank >= 0 && rank->rank == late_rank)
            continue;
        FOR_EACH_ELEMENT (struct site, site, rank->sites) {
            const u64 *min_ns = groups__get(fastest, key_of(site->call, site->stack));
            double floor_ns = (double)site->figures.count * (double)*min_ns;

            add_to_line(lines, site->call, site->stack,
                        MAX((double)figures__counted_ns(&site->figures) - floor_ns, 0));
        }
    }
    return lines;
}

static double waiting_for_ns(const struct collective_summary *collective, s32 late_rank)
{
    double ns = 0;

    if (late_rank < 0)
        return (double)collective->sum.wait_ns;
    FOR_EACH_ELEMENT (struct blame, blame, collective->late)
        ns += blame->rank == late_rank ? (double)blame->time_ns : 0;
    return ns;
}

/* The waiting of a large-count function is kept under its plain form. */
static struct waiting *waiting_in(struct groups *functions, const char *call)
{
    g_autofree char *plain =
        call && g_str_has_suffix(call, "_c") ? g_strndup(call, strlen(call) - strlen("_c")) : NULL;

    return groups__get(functions, key_of(plain ? g_intern_string(plain) : call, NULL));
}

/* The waiting for that rank, or for all if it is unknown. */
static void add_collective_lines(struct advice *advice, const struct advice_input *input,
                                 s32 late_rank)
{
    g_autoptr(groups_t) functions = groups__new(sizeof(struct waiting));
    struct groups *lines = find_room(input->summary, late_rank);
    double stake_ns = 0;

    FOR_EACH (struct collective_summary, collective, groups__items(input->analysis->collectives)) {
        double ns = waiting_for_ns(collective, late_rank);

        stake_ns += ns;
        waiting_in(functions, collective->sum.call)->ns += ns;
        advice->estimated |= ns > 0 && marks__of_collective(collective).wait != MARK_EXACT;
    }
    FOR_EACH (struct advice_line, line, groups__items(lines))
        waiting_in(functions, line->call)->room_ns += line->ns;
    FOR_EACH (struct advice_line, line, groups__items(lines)) {
        const struct waiting *waiting = waiting_in(functions, line->call);

        if (waiting->room_ns > waiting->ns)
            line->ns *= waiting->ns / waiting->room_ns;
        advice__add_line(advice, *line);
    }
    advice__fit_lines(advice, stake_ns);
    groups__free(lines);
}

/* A rank that is held up by its partner arrives late, though it has no more work than others. */
static const char *find_cause(const struct summary *summary, struct late_rank late)
{
    const struct rank *rank = record__find_rank(summary->record, late.rank);
    double receive_ns = 0, send_ns = 0;
    double enough_ns = EXPLAINING_SHARE * late.ns / (summary->wall_ns.ranks - 1);

    if (!rank)
        return NULL;

    double starved_ns = rank__starved_ns(rank) - mean_cpu_wait_ns(summary->record->ranks);

    FOR_EACH_ELEMENT (struct awaited, awaited, rank->awaited)
        *(awaited->receives ? &receive_ns : &send_ns) +=
            (double)awaited->time_ns + (double)awaited->shared_ns;
    FOR_EACH_ELEMENT (struct call, call, rank->calls)
        if (advice__is_blocking_send(call->name))
            send_ns += (double)figures__counted_ns(&call->figures);
    if (MAX(receive_ns, send_ns) >= enough_ns)
        return receive_ns >= send_ns ? "late_sender" : "late_receiver";
    return starved_ns >= enough_ns ? "shared_cores" : NULL;
}

static void advise_from_collectives(struct advice *advice, const struct advice_input *input,
                                    struct late_rank late, double wait_ns)
{
    const struct summary *summary = input->summary;

    add_collective_lines(advice, input, late.stands_out ? late.rank : RANK_UNKNOWN);
    advice->estimated |= summary->missing_ranks->len > 0;
    advice__add_evidence(advice, "Collectives wait %s%s per rank for the last rank to arrive.",
                         advice->estimated ? "~" : "",
                         units__time(advice__per_rank_ns(wait_ns, summary)).text);
    if (!late.stands_out) {
        advice->title = g_strdup("Load imbalance: ranks take turns at being late");
        advice->says_who_is_late = true;
        advice->remedy = "Even out the work within each step, or synchronize less often: merge "
                         "collectives, or overlap them with work through their nonblocking forms.";
        if (late.rank >= 0)
            advice__add_evidence(advice, "No rank caused more than %s of that.",
                                 units__percent(late.share).text);
        return;
    }
    rank_ranges__add(advice->ranks, late.rank);
    name_late_ranks(advice, false);
    advice__add_evidence(advice, "Rank %d caused %s of that.", late.rank,
                         units__percent(late.share).text);
    advice->follows_from = find_cause(summary, late);
    if (advice->follows_from)
        advice__add_evidence(advice, "That rank is itself held up, waiting for %s.",
                             strcmp(advice->follows_from, "shared_cores") ? "other ranks"
                                                                          : "a CPU");
}

bool rule__load_imbalance(struct advice *advice, const struct advice_input *input)
{
    const struct summary *summary = input->summary;
    double uneven_ns = uneven_load_ns(summary), wait_ns = 0;

    if (summary->wall_ns.ranks < 2)
        return false;
    FOR_EACH (struct collective_summary, collective, groups__items(input->analysis->collectives))
        wait_ns += (double)collective->sum.wait_ns;

    struct late_rank late = advice__find_late_rank(input->analysis->late_ranks, wait_ns, summary);
    bool totals_hide_it = wait_ns > 2 * uneven_ns;

    if (!totals_hide_it && advice__matters(uneven_ns, summary))
        return advise_from_totals(advice, summary, uneven_ns);
    if (!totals_hide_it && !late.stands_out)
        return false;
    advise_from_collectives(advice, input, late, wait_ns);
    return true;
}
