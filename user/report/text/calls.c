/* The sections on MPI functions and their call sites. */
#include "report/analysis/sizes.h"
#include "report/layout/describe.h"
#include "report/layout/table.h"
#include "report/text/cells.h"
#include "report/text/sections.h"

#define FUNCTIONS_TERSE 5
#define SITES_TERSE 3
#define SITES_FULL 30
#define BASIS "calls of all ranks, time per rank"
#define TIME_TITLES "Share|Calls|Min|Mean|Max"

static void add_times(struct table *table, const struct summary *summary,
                      const struct call_summary *call)
{
    struct call_cells cells = cells__of_call(call, summary);

    table__add(table, cells.share.text);
    table__add(table, cells.calls.text);
    table__add(table, cells.min.text);
    table__add(table, cells.mean.text);
    table__add(table, cells.max.text);
}

/* In the order to show them: Init and Finalize last, and in a terse report only if alone. */
static GPtrArray *choose_calls(const struct groups *groups, bool terse, guint limit)
{
    const GPtrArray *all = groups__items(groups);
    GPtrArray *chosen = g_ptr_array_new();

    for (int outside = 0; outside <= 1 && !(terse && chosen->len > 0); outside++)
        for (guint i = 0; i < all->len && chosen->len < limit; i++)
            if (call_summary__is_outside_wall_time(all->pdata[i]) == outside)
                g_ptr_array_add(chosen, all->pdata[i]);
    return chosen;
}

static void print_times(struct page *page, const char *title, const struct table *table,
                        guint shown, guint total)
{
    if (shown == total)
        page__heading(page, STYLE_STRONG, "%s (" BASIS ")", title);
    else
        page__heading(page, STYLE_STRONG, "%s (top %u of %s; " BASIS ")", title, shown,
                      units__count(total).text);
    table__print(table, page);
}

void section__functions(struct page *page, const struct summary *summary, bool terse)
{
    g_autoptr(GPtrArray) calls =
        choose_calls(summary->functions, terse, terse ? FUNCTIONS_TERSE : G_MAXUINT);
    g_autoptr(table_t) table = table__new("<Function|" TIME_TITLES "|Max on rank");

    for (guint i = 0; i < calls->len; i++) {
        const struct call_summary *call = calls->pdata[i];

        table__add(table, call->name);
        add_times(table, summary, call);
        table__add(table, describe__rank(call->time_ns.max_rank).text);
    }
    if (calls->len > 0)
        print_times(page, "Functions", table, calls->len, groups__items(summary->functions)->len);
}

static void add_callers(struct table *table, const struct stack *stack)
{
    for (u32 i = 1; stack && i < stack->depth; i++) {
        g_autofree char *place = describe__place(&stack->frames[i]);
        g_autofree char *line = g_strconcat("from ", place, NULL);

        table__add_remark(table, line);
    }
}

void section__sites(struct page *page, const struct summary *summary, bool terse)
{
    g_autoptr(GPtrArray) sites =
        choose_calls(summary->sites, terse, terse ? SITES_TERSE : SITES_FULL);
    g_autoptr(table_t) table = table__new("<Function|<Place|" TIME_TITLES);

    for (guint i = 0; i < sites->len; i++) {
        const struct call_summary *site = sites->pdata[i];
        g_autofree char *place = describe__place(site->stack ? site->stack->frames : NULL);

        table__add(table, site->name);
        table__add(table, place);
        add_times(table, summary, site);
        if (!terse)
            add_callers(table, site->stack);
    }
    if (sites->len > 0)
        print_times(page, "Call sites", table, sites->len, groups__items(summary->sites)->len);
}

void section__latencies(struct page *page, const struct summary *summary, bool terse)
{
    g_autoptr(GPtrArray) functions = choose_calls(summary->functions, terse, G_MAXUINT);
    g_autoptr(table_t) table =
        table__new("<Function|Fastest|Slowest|=Histogram, a bar per doubling");

    for (guint i = 0; i < functions->len; i++) {
        const struct function_summary *function = functions->pdata[i];
        const struct figures *figures = &function->call.figures;
        g_autofree char *histogram = describe__histogram(function->latency_ns, units__time);
        bool partial = marks__of_call(figures).latencies != MARK_EXACT;

        if (!figures__has_latency(figures) || call_summary__is_outside_wall_time(&function->call))
            continue;
        table__add(table, function->call.name);
        table__addf(table, "%s%s", partial ? "≤" : "", units__time(figures->min_ns).text);
        table__addf(table, "%s%s", partial ? "≥" : "", units__time(figures->max_ns).text);
        table__add(table, histogram);
    }
    if (table__is_empty(table))
        return;
    page__heading(page, STYLE_STRONG, "Time per call");
    table__print(table, page);
}

static void explain_unseen_bytes(struct table *table, const struct figures *figures)
{
    if (figures->hidden_receives > 0) {
        g_autofree char *receives = describe__counted(figures->hidden_receives, "receive");
        g_autofree char *text =
            g_strdup_printf("an ignored status hid the size of %s, with room for %s", receives,
                            units__bytes(figures->hidden_capacity_bytes).text);

        table__add_remark(table, text);
    }
    if (figures->unsized > 0) {
        g_autofree char *calls = describe__counted(figures->unsized, "call");
        g_autofree char *text = g_strdup_printf("the size of %s could not be worked out", calls);

        table__add_remark(table, text);
    }
}

void section__messages(struct page *page, const struct summary *summary, bool terse G_GNUC_UNUSED)
{
    const GPtrArray *functions = groups__items(summary->functions);
    g_autoptr(table_t) table = table__new("<Function|Sent|Received|=Sizes, a bar per doubling");

    for (guint i = 0; i < functions->len; i++) {
        const struct function_summary *function = functions->pdata[i];
        const struct figures *figures = &function->call.figures;
        g_autofree char *histogram = describe__histogram(function->message_bytes, units__bytes);
        g_autofree char *note = sizes__note(function);
        struct call_cells cells = cells__of_call(&function->call, summary);

        if (!(figures->bytes_sent || figures->bytes_received || figures->hidden_receives ||
              figures->unsized || *histogram))
            continue;
        table__add(table, function->call.name);
        table__add(table, cells.sent.text);
        table__add(table, cells.received.text);
        table__add(table, sizes__are_telling(function) ? histogram : "");
        explain_unseen_bytes(table, figures);
        if (note)
            table__add_remark(table, note);
    }
    if (table__is_empty(table))
        return;
    page__heading(page, STYLE_STRONG, "Bytes (all ranks)");
    table__print(table, page);
}
