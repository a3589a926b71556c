#include <math.h>

#include "report/analysis/flames.h"
#include "report/diff/amount_text.h"
#include "report/diff/diff.h"
#include "report/layout/describe.h"
#include "report/layout/page.h"
#include "report/layout/table.h"
#include "report/text/sample_cells.h"

#define ROWS_SHOWN 15
#define FACTOR_SHOWN_FROM 10 /* ×200 reads better than 19900% */

static struct quantity show_change(const struct amount time_ns[SIDE_COUNT])
{
    const struct amount *a = &time_ns[SIDE_A], *b = &time_ns[SIDE_B];
    double certain = amounts__certain_change(time_ns), change = fabs(b->value - a->value);
    const char *mark = a->low == a->high && b->low == b->high ? "" : "~";
    char sign = certain > 0 ? '+' : '-';
    struct quantity text = {"unclear"};

    if (certain == 0)
        return *mark ? text : (struct quantity){"same"};
    if (isinf(a->high) || isinf(b->high))
        g_snprintf(text.text, sizeof(text.text), "%c%s or more", sign,
                   amount__as_time(fabs(certain)).text);
    else if (a->value > 0 && b->value >= FACTOR_SHOWN_FROM * a->value)
        g_snprintf(text.text, sizeof(text.text), "%s+%s (×%s)", mark, amount__as_time(change).text,
                   units__count(amount__rounded(b->value / a->value)).text);
    else if (a->value > 0)
        g_snprintf(text.text, sizeof(text.text), "%s%c%s (%s)", mark, sign,
                   amount__as_time(change).text, units__percent(change / a->value).text);
    else
        g_snprintf(text.text, sizeof(text.text), "%s%c%s", mark, sign,
                   amount__as_time(change).text);
    return text;
}

static char *label_of(const struct change *change)
{
    const struct stack *stack = change->stack[change->seen[SIDE_B] ? SIDE_B : SIDE_A];

    if (change->scope == SCOPE_CODE)
        return describe__function(
            &(struct frame){.function = change->name, .module = change->module});
    if (change->scope == SCOPE_FILES)
        return g_strdup(change->name ?: "(other files)");
    for (int cause = 0; change->scope == SCOPE_OFF_CPU && cause < ACTIVITY_COUNT; cause++)
        if (change->name == activity_names[cause])
            return g_strdup(activity__words(cause));
    if (change->scope != SCOPE_SITES)
        return g_strdup(describe__or_unknown(change->name));

    g_autofree char *place = describe__place(stack ? stack->frames : NULL);

    return g_strdup_printf("%s at %s", describe__or_unknown(change->name), place);
}

static void mention(GString *remark, const char *what, const struct amount amounts[SIDE_COUNT],
                    unit_writer *unit)
{
    if (amounts__certain_change(amounts) != 0)
        g_string_append_printf(remark, "; %s %s → %s", what,
                               amount__show(&amounts[SIDE_A], unit).text,
                               amount__show(&amounts[SIDE_B], unit).text);
}

static void add_remark(struct table *table, const struct change *change)
{
    g_autoptr(GString) remark = g_string_new(NULL);

    if (!change->seen[SIDE_A] || !change->seen[SIDE_B])
        g_string_append_printf(remark, "; seen only in %c", change->seen[SIDE_A] ? 'A' : 'B');
    mention(remark,
            change->scope == SCOPE_REGIONS ? "entries per rank"
            : change->scope == SCOPE_FILES ? "operations per rank"
                                           : "calls per rank",
            change->count, amount__as_count);
    mention(remark, "sent per rank", change->bytes_sent, amount__as_bytes);
    mention(remark, "received", change->bytes_received, amount__as_bytes);
    mention(remark, "read", change->bytes_read, amount__as_bytes);
    mention(remark, "written", change->bytes_written, amount__as_bytes);
    mention(remark, "in MPI", change->mpi_ns, amount__as_time);
    if (change__has_moved(change)) {
        g_autofree char *place = describe__place(change->stack[SIDE_A]->frames);

        g_string_append_printf(remark, "; was at %s", place);
    }
    if (remark->len)
        table__add_remark(table, "%s", remark->str + strlen("; "));
}

static void add_row(struct table *table, const struct change *change)
{
    g_autofree char *label = label_of(change);

    table__add(table, label);
    table__add(table, amount__show(&change->time_ns[SIDE_A], amount__as_time).text);
    table__add(table, amount__show(&change->time_ns[SIDE_B], amount__as_time).text);
    table__add(table, show_change(change->time_ns).text);
    add_remark(table, change);
}

static bool is_same(const struct change *change)
{
    /* Sampled times always differ a little, and hundreds of rows would say only that. */
    if (change->scope == SCOPE_CODE || change->scope == SCOPE_OFF_CPU)
        return amounts__certain_change(change->time_ns) == 0;
    return amounts__verdict(change->time_ns) == VERDICT_SAME &&
           amounts__certain_change(change->bytes_read) == 0 &&
           amounts__certain_change(change->bytes_written) == 0 &&
           amounts__certain_change(change->count) == 0 &&
           amounts__certain_change(change->bytes_sent) == 0 &&
           amounts__certain_change(change->bytes_received) == 0 &&
           amounts__certain_change(change->mpi_ns) == 0;
}

static void print_changes(struct page *page, const char *heading, const GPtrArray *changes)
{
    g_autoptr(table_t) table = table__new("<|Time in A|Time in B|Change");
    guint differing = 0;

    if (!changes->len)
        return;
    for (guint i = 0; i < changes->len; i++)
        if (!is_same(changes->pdata[i]) && differing++ < ROWS_SHOWN)
            add_row(table, changes->pdata[i]);
    page__heading(page, STYLE_STRONG, "%s (means per rank, the largest change first)", heading);
    if (differing)
        table__print(table, page);
    else
        page__paragraph(page, PAGE_INDENT, STYLE_PLAIN, "No change.");
    page__say_more(page, differing, ROWS_SHOWN, false);
}

static void print_runs(struct page *page, const struct diff *diff)
{
    g_autoptr(table_t) table = table__new("<|A|B|Change");

    page__heading(page, STYLE_STRONG, "From run A to run B");
    for (int side = 0; side < SIDE_COUNT; side++) {
        const struct record *record = diff->runs[side]->record;
        g_autofree char *command = page__shorten(describe__or_unknown(record->command),
                                                 page__columns(page) - PAGE_LABEL_COLUMNS);

        page__field(page, side == SIDE_A ? "A" : "B", STYLE_PLAIN, "%s, job %s: %s",
                    describe__counted(record->ranks->len, "rank").text,
                    describe__or_unknown(record->job_id), command);
    }
    for (guint i = 0; i < diff->notes->len; i++)
        page__paragraph(page, PAGE_INDENT, STYLE_WARNING, "%s", (char *)diff->notes->pdata[i]);
    page__heading(page, STYLE_STRONG, "Whole run (the longest wall time; the mean time in MPI)");
    add_row(table, diff->changes[SCOPE_WALL]->pdata[0]);
    add_row(table, diff->changes[SCOPE_MPI]->pdata[0]);
    table__print(table, page);
}

static void add_problems(struct table *table, const struct groups *problems, bool are_leaks,
                         bool only_failing)
{
    FOR_EACH (const struct problem, problem, groups__items(problems)) {
        if (!(only_failing ? problem->fails : problem->is_new))
            continue;
        table__addf(table, "%s: %s",
                    are_leaks           ? "Leak"
                    : problem->is_error ? "Error"
                                        : "Note",
                    describe__or_unknown(problem->kind));
        for (int side = 0; side < SIDE_COUNT; side++)
            table__add(table, units__count(problem->count[side]).text);
        FOR_EACH_ELEMENT (const struct stack *, stack, problem->stacks) {
            g_autofree char *place = describe__place(*stack ? (*stack)->frames : NULL);

            table__add_remark(table, "%s%sat %s", problem->call ?: "", problem->call ? " " : "",
                              place);
        }
    }
}

static void print_problems(struct page *page, const struct diff *diff, bool only_failing)
{
    g_autoptr(table_t) table = table__new("<|In A|In B");

    add_problems(table, diff->leaks, true, only_failing);
    add_problems(table, diff->findings, false, only_failing);
    table__print_under(table, page,
                       only_failing ? "New leaks and errors"
                                    : "New leaks and findings (counts over all ranks)");
}

static void add_traffic(struct table *table, const struct change *function, const char *what,
                        const struct amount amounts[SIDE_COUNT], unit_writer *unit)
{
    table__addf(table, "%s, %s", describe__or_unknown(function->name), what);
    for (int side = 0; side < SIDE_COUNT; side++)
        table__add(table, amount__show(&amounts[side], unit).text);
}

static void print_failed_traffic(struct page *page, const struct diff *diff)
{
    g_autoptr(table_t) table = table__new("<|In A|In B");

    FOR_EACH (const struct change, function, diff->changes[SCOPE_FUNCTIONS]) {
        if (function->calls_over)
            add_traffic(table, function, "calls", function->count, amount__as_count);
        if (function->sent_over)
            add_traffic(table, function, "sent", function->bytes_sent, amount__as_bytes);
        if (function->received_over)
            add_traffic(table, function, "received", function->bytes_received, amount__as_bytes);
    }
    table__print_under(table, page, "More calls or bytes per rank");
}

static void print_verdict(struct page *page, const struct diff *diff)
{
    const struct threshold *threshold = &diff->threshold;
    g_autoptr(GString) checks = g_string_new(NULL);
    g_autoptr(GString) rule = g_string_new(NULL);
    bool fails = diff__fails(diff);

    for (int check = 0; check < CHECK_COUNT; check++)
        if (threshold->covers[check])
            g_string_append_printf(checks, "%s%s", checks->len ? ", " : "", check_names[check]);
    if (threshold->percent > 0)
        g_string_printf(rule, "the threshold is %g%%", threshold->percent);
    if (memchr(threshold->covers, true, SCOPE_COUNT))
        g_string_append_printf(rule, " and at least %s", units__time(threshold->floor_ns).text);
    page__heading(page, fails ? STYLE_BAD : STYLE_GOOD, "%s: %s%schecked %s",
                  fails ? "Failed" : "Passed", rule->str, rule->len ? "; " : "", checks->str);
    if (diff->blind_spot)
        page__paragraph(page, PAGE_INDENT, STYLE_WARNING, "Could not check %s.", diff->blind_spot);
}

static void print_threshold(struct page *page, const struct diff *diff)
{
    g_autoptr(table_t) table = table__new("<|Time in A|Time in B|Change");
    bool has_times = false;

    print_verdict(page, diff);
    if (diff->ended_early)
        page__paragraph(page, PAGE_INDENT, STYLE_PLAIN, "A is complete, and B is not.");
    for (int scope = 0; scope < SCOPE_COUNT; scope++) {
        FOR_EACH (const struct change, change, diff->changes[scope]) {
            has_times |= change->over_threshold;
            if (change->over_threshold)
                add_row(table, change);
        }
    }
    if (has_times)
        table__print(table, page);
    print_failed_traffic(page, diff);
    print_problems(page, diff, true);
}

void diff__write_text(FILE *stream, const struct diff *diff)
{
    g_autoptr(GString) text = g_string_new(NULL);
    struct page page = page__for(stream, text);

    print_runs(&page, diff);
    print_changes(&page, "Functions", diff->changes[SCOPE_FUNCTIONS]);
    print_changes(&page, "Call sites", diff->changes[SCOPE_SITES]);
    print_changes(&page, "Regions", diff->changes[SCOPE_REGIONS]);
    print_changes(&page, "Outside MPI", diff->changes[SCOPE_CODE]);
    print_changes(&page, "Off the CPU", diff->changes[SCOPE_OFF_CPU]);
    print_changes(&page, "Files", diff->changes[SCOPE_FILES]);
    print_problems(&page, diff, false);
    if (threshold__is_gate(&diff->threshold))
        print_threshold(&page, diff);
    fwrite(text->str, 1, text->len, stream);
}
