/* The sections on handles, leaks and findings. */
#include "record/unreceived.h"
#include "report/layout/describe.h"
#include "report/layout/finding_text.h"
#include "report/layout/table.h"
#include "report/text/sections.h"

#define ENTRIES_TERSE 10
#define DETAIL_INDENT (3 * PAGE_INDENT)
#define PLACE_INDENT (DETAIL_INDENT + strlen("from "))

static void add_handle_row(struct table *table, const struct handle_summary *use, enum mark mark)
{
    g_autofree char *histogram = describe__histogram(use->lifetime_ns, units__time);

    table__add(table, use->kind);
    TABLE_ADD_CELLS(table, cell__count(mark, use->made), cell__count(mark, use->freed),
                    cell__count(mark, use->live), cell__count(mark, use->peak));
    table__add(table, use->untracked ? "not tracked" : histogram);
}

static void print_live_handles(struct page *page, const struct summary *summary, const char *mark)
{
    g_autoptr(GString) list = g_string_new(NULL);

    FOR_EACH (const struct handle_summary, use, groups__items(summary->handles))
        if (!use->untracked && use->live > 0)
            g_string_append_printf(list, "%s%s %s%s", list->len ? ", " : "",
                                   describe__or_unknown(use->kind), mark,
                                   units__count(use->live).text);
    if (list->len > 0)
        page__heading(page, STYLE_PLAIN,
                      "Handles still live: %s (--leaks lists where they were made)", list->str);
}

void section__handles(struct page *page, const struct summary *summary, bool terse)
{
    enum mark mark = mark__at_least_if(summary__has_lost(summary, "handles"));

    if (terse && !summary->record->leaks_listed)
        print_live_handles(page, summary, mark__sign(mark));
    if (terse)
        return;

    g_autoptr(table_t) table =
        table__new("<Kind|Made|Freed|Live|Peak|=Lifetime, a bar per doubling");

    FOR_EACH (struct handle_summary, use, groups__items(summary->handles))
        add_handle_row(table, use, use->untracked ? MARK_UNKNOWN : mark);
    table__print_under(table, page, "Handles (all ranks; the peak is of one rank)");
}

static void print_stack(struct page *page, const struct stack *stack)
{
    for (u32 i = 0; i < (stack ? stack->depth : 1); i++) {
        g_autofree char *place = describe__place_with_path(stack ? &stack->frames[i] : NULL,
                                                           page__columns(page) - PLACE_INDENT);

        page__paragraph(page, DETAIL_INDENT, STYLE_PLAIN, "%s %s", i ? "from" : "at", place);
    }
}

static void print_leak(struct page *page, const struct leak_summary *sum,
                       const struct summary *summary)
{
    const struct leak *leak = &sum->leak;
    const char *mark = summary__has_lost(summary, "handles") ? "≥" : "";
    g_autoptr(GString) text = g_string_new(NULL);

    if (leak->bytes > 0)
        g_string_append_printf(text, ", %s", units__bytes(leak->bytes).text);
    if (leak->made > leak->count)
        g_string_append_printf(text, ", out of %s%s", mark, units__count(leak->made).text);
    if (summary->attached_late)
        g_string_append_printf(text, ", growing by %.*f/s", sum->growth_per_s < 1 ? 4 : 1,
                               sum->growth_per_s);
    page__paragraph(page, PAGE_INDENT, STYLE_PLAIN, "%s%s × %s made by %s on %s%s", mark,
                    units__count(leak->count).text, describe__or_unknown(leak->kind),
                    describe__or_unknown(leak->call), describe__ranks(sum->ranks).text, text->str);
    print_stack(page, leak->stack);
    if (leak->uncertain)
        page__paragraph(page, DETAIL_INDENT, STYLE_FAINT,
                        "The line is uncertain: MPI gave several calls the same request.");
}

static void print_leak_heading(struct page *page, bool proven)
{
    if (proven)
        page__heading(page, STYLE_BAD, "Leaks");
    else
        page__heading(page, STYLE_WARNING,
                      "Still live (not proven leaks: these ranks might yet have freed them)");
}

void section__leak_limits(struct page *page, const struct summary *summary,
                          bool terse G_GNUC_UNUSED)
{
    g_autoptr(GString) untracked = g_string_new(NULL);
    const char *obstacle = unreceived__obstacle(summary->record);

    FOR_EACH (const struct handle_summary, use, groups__items(summary->handles))
        if (use->untracked)
            g_string_append_printf(untracked, "%s%s", untracked->len ? ", " : "",
                                   describe__or_unknown(use->kind));
    if (untracked->len > 0)
        page__paragraph(page, PAGE_INDENT, STYLE_WARNING, "Not tracked: %s.", untracked->str);
    if (summary__has_lost(summary, "handles"))
        page__paragraph(page, PAGE_INDENT, STYLE_WARNING,
                        "The list is partial: some handles could not be followed.");
    if (summary->attached_late)
        page__paragraph(page, PAGE_INDENT, STYLE_FAINT,
                        "Handles made before the attach are not listed.");
    if (obstacle && summary->record->leaks_listed)
        page__paragraph(page, PAGE_INDENT, STYLE_WARNING,
                        "Messages that were never received were not looked for, since %s.",
                        obstacle);
}

static bool saw_every_handle(const struct summary *summary)
{
    FOR_EACH (struct handle_summary, use, groups__items(summary->handles))
        if (use->untracked)
            return false;
    return !summary__has_lost(summary, "handles");
}

void section__leaks(struct page *page, const struct summary *summary, bool terse)
{
    const GPtrArray *leaks = groups__items(summary->leaks);
    guint shown = terse ? MIN(leaks->len, ENTRIES_TERSE) : leaks->len;
    const struct leak_summary *previous = NULL;

    if (leaks->len == 0 && (!summary->record->leaks_listed || summary->record->ranks->len == 0))
        return;
    if (leaks->len == 0 && saw_every_handle(summary))
        page__heading(page, STYLE_GOOD, "No leaks found");
    else if (leaks->len == 0)
        page__heading(page, STYLE_WARNING, "Leaks could not be checked in full");
    for (guint i = 0; i < shown; i++) {
        const struct leak_summary *leak = leaks->pdata[i];

        if (!previous || previous->proven != leak->proven)
            print_leak_heading(page, leak->proven);
        print_leak(page, leak, summary);
        previous = leak;
    }
    page__say_more(page, leaks->len, shown, terse);
    section__leak_limits(page, summary, terse);
}

static void print_finding(struct page *page, const struct finding_summary *sum)
{
    const struct finding *finding = &sum->finding;
    const char *sentence = finding_text__finding(finding->kind);

    page__paragraph(page, PAGE_INDENT, STYLE_PLAIN, "%s × %s%s%s on %s",
                    units__count(finding->count).text, describe__or_unknown(finding->kind),
                    finding->call ? " in " : "", finding->call ? finding->call : "",
                    describe__ranks(sum->ranks).text);
    if (sentence)
        page__paragraph(page, DETAIL_INDENT, STYLE_FAINT, "%s", sentence);
    print_stack(page, finding->stack);
    if (finding->detail)
        page__paragraph(page, DETAIL_INDENT, STYLE_PLAIN, "%s%s",
                        sum->details_differ ? "among them: " : "", finding->detail);
    if (finding->origin_call || finding->origin_stack) {
        page__paragraph(page, 2 * PAGE_INDENT, STYLE_PLAIN, "origin: %s",
                        describe__or_unknown(finding->origin_call));
        print_stack(page, finding->origin_stack);
    }
}

void section__findings(struct page *page, const struct summary *summary, bool terse)
{
    const GPtrArray *findings = groups__items(summary->findings);
    guint shown = terse ? MIN(findings->len, ENTRIES_TERSE) : findings->len;
    const struct finding_summary *previous = NULL;

    for (guint i = 0; i < shown; i++) {
        const struct finding_summary *sum = findings->pdata[i];
        bool is_error = sum->finding.is_error;

        if (!previous || previous->finding.is_error != is_error)
            page__heading(page, is_error ? STYLE_BAD : STYLE_WARNING, "%s",
                          is_error ? "Errors" : "Notes (legal, but often a mistake)");
        print_finding(page, sum);
        previous = sum;
    }
    page__say_more(page, findings->len, shown, terse);
}
