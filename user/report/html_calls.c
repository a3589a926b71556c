/* The page's tables of functions, call sites, and what they waited for. */
#include "report/analysis.h"
#include "report/html_parts.h"

#define CALL_COLUMNS "%Share|Calls|Min|Mean|Max|Max on rank|Sent|Received"

static void write_volume(GString *json, const struct figures *figures, u64 bytes, bool has_gaps)
{
    if (bytes == 0 && (has_gaps || figures->count == 0))
        emit__null(json, NULL);
    else if (bytes == 0)
        html__figure(json, "", (struct quantity){"–"}, 0);
    else
        html__bytes(json, has_gaps || figures__is_estimated(figures) || figures->untimed ? "≥" : "",
                    bytes);
}

static void write_figures(GString *json, const struct call_summary *call,
                          const struct summary *summary)
{
    const struct figures *figures = &call->figures;
    const struct spread *time_ns = &call->time_ns;
    bool estimated = figures__is_estimated(figures);
    const char *mark = estimated ? "~" : figures->untimed ? "≥" : "";
    u64 mean_ns = spread__mean(time_ns);

    if (call_summary__is_outside_wall_time(call))
        html__figure(json, "", (struct quantity){"–"}, -1);
    else
        html__share(json, mark, summary__share(summary, time_ns->total));
    html__count(json, estimated ? "≥" : "", figures->count);
    html__time(json, mark, time_ns->min);
    if (estimated)
        html__figure(json, "",
                     units__estimated_time(mean_ns, figures->sampled_error_ns / time_ns->ranks),
                     (double)mean_ns);
    else
        html__time(json, mark, mean_ns);
    html__time(json, mark, time_ns->max);
    html__rank(json, time_ns->max_rank);
    write_volume(json, figures, figures->bytes_sent, figures->unsized);
    write_volume(json, figures, figures->bytes_received,
                 figures->unsized || figures->hidden_receives);
}

static void write_function(GString *json, const void *item, const struct summary *summary)
{
    html__text(json, NULL, ((const struct call_summary *)item)->name);
    write_figures(json, item, summary);
}

static void write_site(GString *json, const void *item, const struct summary *summary)
{
    const struct call_summary *site = item;

    html__text(json, NULL, site->name);
    html__place(json, NULL, site->stack);
    write_figures(json, site, summary);
}

static int compare_outside(gconstpointer left, gconstpointer right)
{
    return call_summary__is_outside_wall_time(*(void *const *)left) -
           call_summary__is_outside_wall_time(*(void *const *)right);
}

static void write_calls(GString *json, const struct summary *summary,
                        const struct html_table *table, const struct groups *calls)
{
    g_autoptr(GPtrArray) sorted = g_ptr_array_new();

    g_ptr_array_extend(sorted, groups__items(calls), NULL, NULL);
    g_ptr_array_sort(sorted, compare_outside);
    html__table(json, summary, table, sorted);
}

void html__call_tables(GString *json, const struct summary *summary)
{
    static const struct html_table functions = {
        .section = "calls",
        .title = "Functions",
        .note = "Times are per rank. Calls and bytes are summed over ranks.",
        .columns = "<Function|" CALL_COLUMNS,
        .write_cells = write_function,
    };
    static const struct html_table sites = {
        .section = "calls",
        .title = "Call sites",
        .columns = "<Function|<Place|" CALL_COLUMNS,
        .write_cells = write_site,
    };

    write_calls(json, summary, &functions, summary->functions);
    write_calls(json, summary, &sites, summary->sites);
}

static void write_comm_label(GString *json, const struct comm_summary *comm)
{
    g_autofree char *label = comm_summary__label(comm);

    html__text(json, NULL, label);
}

static void write_collective(GString *json, const void *item, const struct summary *summary)
{
    const struct collective_summary *collective = item;
    const struct collective *sum = &collective->sum;
    const char *mark = sum->partial ? "≥" : "";
    bool whole = !sum->partial && sum->split_count == sum->count && collective->comm->one_clock;
    const struct blame *late = collective->late->len ? (void *)collective->late->data : NULL;

    html__text(json, NULL, sum->call);
    write_comm_label(json, collective->comm);
    html__share(json, mark, summary__share(summary, (double)sum->time_ns));
    html__count(json, mark, sum->count);
    html__time(json, mark, sum->time_ns);
    if (sum->split_count)
        html__time(json, whole ? "" : "≥", sum->wait_ns);
    else
        emit__null(json, NULL);
    html__rank(json, late ? late->rank : RANK_UNKNOWN);
}

/* The tables' writers get the summary alone, so the mark travels with each row. */
struct marked {
    const void *item;
    const char *mark;
};

static void write_awaited(GString *json, const void *row, const struct summary *summary)
{
    const struct marked *marked = row;
    const struct awaited_summary *awaited = marked->item;
    const GPtrArray *senders = groups__items(awaited->senders);
    const char *mark = awaited->sum.shared_ns ? "~" : marked->mark;
    u64 time_ns = capped_sum(awaited->sum.time_ns, awaited->sum.shared_ns);

    html__text(json, NULL, awaited->sum.call);
    html__place(json, NULL, awaited->sum.stack);
    html__share(json, mark, summary__share(summary, (double)time_ns));
    html__count(json, marked->mark, awaited->sum.count);
    html__time(json, mark, time_ns);
    html__rank(json, senders->len ? ((struct blame *)senders->pdata[0])->rank : RANK_UNKNOWN);
}

static void write_comm(GString *json, const void *row, const struct summary *summary)
{
    const struct marked *marked = row;
    const struct comm_summary *comm = marked->item;

    write_comm_label(json, comm);
    html__ranks(json, comm->ranks);
    html__share(json, marked->mark, summary__share(summary, (double)comm_summary__time_ns(comm)));
    html__count(json, marked->mark, comm->comm.calls);
    html__time(json, marked->mark, comm_summary__time_ns(comm));
}

static void write_marked(GString *json, const struct summary *summary,
                         const struct html_table *table, const struct groups *groups,
                         bool is_lower_bound)
{
    const GPtrArray *items = groups__items(groups);
    g_autoptr(GPtrArray) rows = g_ptr_array_new_with_free_func(g_free);

    for (guint i = 0; i < items->len; i++) {
        struct marked row = {items->pdata[i], is_lower_bound ? "≥" : ""};

        g_ptr_array_add(rows, g_memdup2(&row, sizeof(row)));
    }
    html__table(json, summary, table, rows);
}

void html__waiting_tables(GString *json, const struct summary *summary)
{
    static const struct html_table collectives = {
        .section = "waiting",
        .title = "Collectives",
        .note = "Summed over ranks. Waiting is the time before the node's last rank arrived.",
        .columns = "<Function|<Communicator|%Share|Calls|Time|Waiting|Latest rank",
        .write_cells = write_collective,
    };
    static const struct html_table awaited = {
        .section = "waiting",
        .title = "Operations waited for",
        .note = "By the line that began them, summed over ranks.",
        .columns = "<Function|<Place|%Share|Count|Time|Latest sender",
        .write_cells = write_awaited,
    };
    static const struct html_table comms = {
        .section = "waiting",
        .title = "Communicators",
        .columns = "<Communicator|<Ranks|%Share|Calls|Time",
        .write_cells = write_comm,
    };
    g_autoptr(analysis_t) analysis = analysis__new(summary->record);

    html__table(json, summary, &collectives, groups__items(analysis->collectives));
    write_marked(json, summary, &awaited, analysis->awaited, analysis->is_lower_bound);
    write_marked(json, summary, &comms, analysis->comms, analysis->is_lower_bound);
}
