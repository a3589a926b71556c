/* How far the figures can be trusted: what was lost, left out or estimated, and at what cost. */
#include "report/analysis/missing_lines.h"
#include "report/layout/describe.h"
#include "report/layout/finding_text.h"
#include "report/text/sections.h"

#define GAPS_SHOWN 3
#define MODULES_TERSE 1
#define MODULES_FULL 3

static void print_losses(struct page *page, const GPtrArray *losses)
{
    for (guint i = 0; i < losses->len; i++) {
        const struct loss *loss = losses->pdata[i];
        const char *sentence = finding_text__loss(loss->kind);

        page__field(page, i ? "" : "Lost", STYLE_WARNING, "%s: %s. %s",
                    describe__or_unknown(loss->kind), units__count(loss->count).text,
                    sentence ? sentence : "");
    }
}

static void print_untimed(struct page *page, const GPtrArray *functions)
{
    u64 untimed = 0;

    for (guint i = 0; i < functions->len; i++)
        untimed =
            capped_sum(untimed, ((struct call_summary *)functions->pdata[i])->figures.untimed);

    if (untimed > 0)
        page__field(page, "Untimed", STYLE_PLAIN,
                    "%s counted, but not seen from start to end; ≥ means at least",
                    describe__counted(untimed, "call").text);
}

static void print_suppressed(struct page *page, const struct record *record)
{
    if (record->suppressed_leaks || record->suppressed_findings)
        page__field(page, "Suppressed", STYLE_PLAIN, "%s, %s",
                    describe__counted(record->suppressed_leaks, "leak").text,
                    describe__counted(record->suppressed_findings, "finding").text);
}

static void print_unprobed(struct page *page, const GPtrArray *names, bool terse)
{
    g_autoptr(GString) list = g_string_new(NULL);

    for (guint i = 0; i < names->len; i++)
        g_string_append_printf(list, "%s%s", i ? ", " : "", (const char *)names->pdata[i]);
    if (strcmp(list->str, "local") == 0)
        g_string_append(list, " (MPI_Comm_rank, MPI_Wtime and the like; --only all counts them)");

    g_autofree char *line = page__shorten(list->str, page__columns(page) - PAGE_LABEL_COLUMNS);

    if (names->len > 0)
        page__field(page, "Not probed", STYLE_PLAIN, "%s", terse ? line : list->str);
}

static char *describe_remedy(const struct build *build)
{
    g_autofree char *path = build__debug_path(build);

    if (build->is_ambiguous)
        return g_strdup(
            "the ranks had different builds of it; install their debug files where the job runs");
    if (!build->is_stripped)
        return g_strdup("compile it with -g");
    if (!path)
        return g_strdup("compile it with -g, and do not strip it");
    return g_strdup_printf("stripped, build ID %s. Install %s, or name a server that has it in "
                           "DEBUGINFOD_URLS, and report again",
                           build->build_id, path);
}

static void print_missing_lines(struct page *page, const struct record *record, bool terse)
{
    g_autoptr(GPtrArray) builds = missing_lines__find(record);
    guint shown = MIN(builds->len, terse ? MODULES_TERSE : MODULES_FULL);

    for (guint i = 0; i < shown; i++) {
        const struct build *build = builds->pdata[i];
        g_autofree char *name = g_path_get_basename(build->module);
        g_autofree char *remedy = describe_remedy(build);

        page__field(page, i ? "" : "No lines", STYLE_PLAIN, "%s: %s", name, remedy);
    }
    if (builds->len > shown)
        page__field(page, "", STYLE_FAINT, "and %u more in --format json", builds->len - shown);
}

static bool has_agent(const struct record *record)
{
    FOR_EACH (struct rank, rank, record->ranks) {
        if (rank->by_agent)
            return true;
    }
    return false;
}

static void print_overhead(struct page *page, const struct summary *summary, bool terse)
{
    const struct record *record = summary->record;
    const struct overhead *overhead = &summary->overhead;
    g_autoptr(GString) text = g_string_new(NULL);

    if (overhead->cost_ns == 0 && (overhead->probe_hits || overhead->samples))
        g_string_assign(text, "n/a");
    else
        g_string_printf(text, "%s of run time by estimate, %s on the worst rank",
                        units__percent(summary__share(summary, (double)overhead->cost_ns)).text,
                        units__percent(summary->worst_overhead_share).text);
    if (g_strcmp0(record->mode, "budget") == 0)
        g_string_append_printf(text, " (budget %g%%%s)", record->budget_percent,
                               100 * summary->worst_overhead_share > record->budget_percent &&
                                       has_agent(record)
                                   ? ", which does not limit counting by the agent"
                                   : "");
    else if (record->mode)
        g_string_append_printf(text, " (%s mode)", record->mode);
    if (overhead->delay_ns)
        g_string_append_printf(text, "; the start was delayed by %s",
                               units__time(overhead->delay_ns).text);
    page__field(page, "Overhead", STYLE_PLAIN, "%s", text->str);
    if (terse)
        return;
    if (has_agent(record) && !record->probe_cost_ns)
        page__field(page, "", STYLE_PLAIN, "%s through the agent, and %s",
                    describe__counted(overhead->probe_hits, "call").text,
                    describe__counted(overhead->samples, "sample").text);
    else
        page__field(page, "", STYLE_PLAIN, "%s and %s; a probed call costs %s",
                    describe__counted(overhead->probe_hits, "probe hit").text,
                    describe__counted(overhead->samples, "sample").text,
                    record->probe_cost_ns ? units__time(record->probe_cost_ns).text : "n/a");
}

static void print_samples(struct page *page, const struct summary *summary, bool terse)
{
    const struct hotspots *hotspots = summary->hotspots;
    const GPtrArray *gaps = groups__items(hotspots->gaps);
    guint ranks = summary->record->ranks->len;

    for (guint i = 0; i < MIN(gaps->len, GAPS_SHOWN); i++) {
        const struct profile_gap *gap = gaps->pdata[i];

        page__field(page, i ? "" : "Not sampled", STYLE_WARNING, "%s: %s",
                    describe__ranks(gap->ranks).text, gap->reason);
    }
    page__say_more(page, gaps->len, GAPS_SHOWN, false);
    if (!hotspots->ranks || (terse && hotspots->ranks == ranks))
        return;

    g_autoptr(GString) text = g_string_new(NULL);

    g_string_printf(text, "%s", units__count(hotspots->samples).text);
    if (hotspots->ranks < ranks)
        g_string_append_printf(text, ", of only %u of the %u ranks", hotspots->ranks, ranks);
    g_string_append(text, "; ± is the 95% interval. Times add up over a rank's threads");
    if (hotspots->idle_threads)
        g_string_append_printf(text, ", without the sleep of %s",
                               describe__counted(hotspots->idle_threads, "idle thread").text);
    page__field(page, "Samples", STYLE_PLAIN, "%s", text->str);
}

static bool was_trace_off(const struct record *record)
{
    FOR_EACH (struct rank, rank, record->ranks)
        if (rank->trace_was_off)
            return true;
    return false;
}

void section__caveats(struct page *page, const struct summary *summary, bool terse)
{
    const struct record *record = summary->record;

    if (record->ranks->len == 0 && record->notes->len == 0)
        return;
    page__heading(page, STYLE_STRONG, "About these figures");
    print_losses(page, groups__items(summary->losses));
    print_untimed(page, groups__items(summary->functions));
    print_suppressed(page, record);
    for (guint i = 0; i < record->notes->len; i++)
        page__field(page, "Note", STYLE_PLAIN, "%s", (const char *)record->notes->pdata[i]);
    print_missing_lines(page, record, terse);
    print_unprobed(page, record->unprobed, terse);
    print_samples(page, summary, terse);
    if (record->ranks->len > 0 && !record->window.is_set)
        print_overhead(page, summary, terse);
    if (summary->estimated && was_trace_off(record))
        page__field(page, "Estimates", STYLE_WARNING,
                    "~ is sampled or lacks the calls made with the trace off, ≥ means at least.");
    else if (summary->misses_calls)
        page__field(
            page, "Estimates", STYLE_WARNING,
            "~ is sampled (± its 95%% interval), ≥ means at least. For exact figures use --exact.");
    else if (summary->estimated)
        page__field(page, "Estimates", STYLE_WARNING,
                    "Counts are exact. ~ is estimated from the calls that were timed (± its 95%% "
                    "interval), ≥ means at least. For exact times use --exact.");
}
