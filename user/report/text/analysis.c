/* The sections on efficiency, communicators, lateness and the matrix. */
#include <math.h>

#include "report/analysis/efficiency.h"
#include "report/analysis/matrix.h"
#include "report/layout/describe.h"
#include "report/layout/table.h"
#include "report/text/cells.h"
#include "report/text/sections.h"

#define ROWS_TERSE 3
#define ROWS_FULL 20
#define SENDERS_SHOWN 5
#define MATRIX_BLOCKS 32
#define MATRIX_RANKS_IN_FIGURES 8
#define MATRIX_CELL_COLUMNS 11 /* of a figure, or of the sender before a row */
/* The terse report speaks of lateness only from this share of the ranks' time. */
#define NOTABLE_SHARE 0.05

void section__efficiency(struct page *page, const struct summary *summary, bool terse G_GNUC_UNUSED)
{
    struct efficiency efficiency = efficiency__of(summary);
    enum mark mark = efficiency.estimated ? MARK_ESTIMATE : MARK_EXACT;

    if (summary->record->ranks->len > 1 && isfinite(efficiency.load_balance))
        page__field(page, "Efficiency", STYLE_PLAIN,
                    "%s parallel = %s load balance × %s communication",
                    cell__share(mark, efficiency.parallel).text,
                    cell__share(mark, efficiency.load_balance).text,
                    cell__share(mark, efficiency.communication).text);
}

static void print_comms(struct page *page, const struct analysis *analysis)
{
    const GPtrArray *comms = groups__items(analysis->comms);
    g_autoptr(table_t) table = table__new("<Communicator|Time|Calls|Size|Made|<Members");
    guint shown = MIN(comms->len, ROWS_FULL);

    for (guint i = 0; i < shown; i++) {
        const struct comm_summary *sum = comms->pdata[i];
        g_autofree char *label = comm_summary__label(sum);

        table__add(table, label);
        TABLE_ADD_CELLS(table, cells__time_or_none(sum->marks.time, comm_summary__time_ns(sum)),
                        cell__count(sum->marks.count, sum->comm.calls));
        if (sum->comm.remote_size)
            table__addf(table, "%u+%u", sum->comm.size, sum->comm.remote_size);
        else
            table__add(table, sum->comm.size ? units__count(sum->comm.size).text : NULL);
        table__add(table, sum->comm.made_by ? units__count(sum->comm.instances).text : "-");
        table__add(table, describe__ranks(sum->ranks).text);
    }
    table__print_under(table, page, "Communicators");
    page__say_more(page, comms->len, shown, false);
}

static void add_collective_row(struct table *table, const struct collective_summary *summary)
{
    struct collective_cells cells = cells__of_collective(summary);
    g_autofree char *label = comm_summary__label(summary->comm);

    table__add(table, summary->sum.call);
    table__add(table, label);
    TABLE_ADD_CELLS(table, cells.time, cells.wait, cells.transfer, cells.latest);
}

static void print_collectives(struct page *page, const struct summary *summary,
                              const struct analysis *analysis, bool terse)
{
    const GPtrArray *collectives = groups__items(analysis->collectives);
    g_autoptr(table_t) table =
        table__new("<Function|<Communicator|Time|Waiting|Transfer|=Waited most for");
    guint shown = 0;

    for (; shown < MIN(collectives->len, terse ? ROWS_TERSE : ROWS_FULL); shown++) {
        const struct collective_summary *sum = collectives->pdata[shown];

        if (terse && !(summary__share(summary, (double)sum->sum.wait_ns) >= NOTABLE_SHARE))
            break;
        add_collective_row(table, sum);
    }
    table__print_under(table, page, "Blocking collectives: waiting for the last rank (all ranks)");
    if (!terse)
        page__say_more(page, collectives->len, shown, false);
}

static void print_awaited(struct page *page, const struct analysis *analysis)
{
    const GPtrArray *awaited = groups__items(analysis->awaited);
    g_autoptr(table_t) table = table__new("<Operation|<Begun at|Count|Alone|Shared|=Latest sender");
    g_autofree char *unattributed = cells__unattributed_note(analysis);
    guint shown = MIN(awaited->len, ROWS_FULL);

    for (guint i = 0; i < shown; i++) {
        const struct awaited_summary *summary = awaited->pdata[i];
        const struct awaited *sum = &summary->sum;
        struct awaited_cells cells = cells__of_awaited(summary);
        g_autofree char *place = describe__place(sum->stack ? sum->stack->frames : NULL);

        table__add(table, sum->call);
        table__add(table, place);
        TABLE_ADD_CELLS(table, cells.count, cells.alone, cells.shared, cells.latest);
    }
    table__print_under(table, page, "Waits by the operation they complete");
    page__say_more(page, awaited->len, shown, false);
    if (unattributed)
        page__paragraph(page, PAGE_INDENT, STYLE_FAINT, "%s", unattributed);
}

static void print_senders(struct page *page, const struct summary *summary,
                          const struct analysis *analysis, bool terse)
{
    const GPtrArray *senders = groups__items(analysis->senders);
    g_autoptr(table_t) table = table__new("Sender|Waited for alone|With others");

    for (guint i = 0; i < MIN(senders->len, terse ? ROWS_TERSE : SENDERS_SHOWN); i++) {
        const struct blame *sender = senders->pdata[i];

        if (terse && !(summary__share(summary, (double)sender->time_ns) >= NOTABLE_SHARE))
            break;
        TABLE_ADD_CELLS(table, cell__rank(sender->rank),
                        cells__time_or_none(analysis->marks.time, sender->time_ns),
                        cells__time_or_none(MARK_ESTIMATE, sender->shared_ns));
    }
    table__print_under(table, page, "Time that receivers spent on each sender");
}

void section__analysis(struct page *page, const struct summary *summary, bool terse)
{
    g_autoptr(analysis_t) analysis = analysis__new(summary->record);

    if (!terse)
        print_comms(page, analysis);
    print_collectives(page, summary, analysis, terse);
    if (!terse)
        print_awaited(page, analysis);
    print_senders(page, summary, analysis, terse);
}

static void print_matrix_figures(struct page *page, const struct matrix *matrix)
{
    g_autoptr(GString) titles = g_string_new("From\\to");

    for (u32 to = 0; to < matrix->blocks; to++)
        g_string_append_printf(titles, "|%u", to);

    g_autoptr(table_t) table = table__new(titles->str);

    for (u32 from = 0; from < matrix->blocks; from++) {
        table__addf(table, "%u", from);
        for (u32 to = 0; to < matrix->blocks; to++) {
            const struct matrix_cell *cell = matrix__cell(matrix, from, to);

            table__add(table, cell->messages ? units__bytes(cell->bytes).text : "-");
        }
    }
    table__print(table, page);
}

static void print_matrix_shades(struct page *page, const struct matrix *matrix)
{
    static const char *const shades[] = {"░░", "▒▒", "▓▓", "██"};

    for (u32 from = 0; from < matrix->blocks; from++) {
        g_autoptr(GString) line = g_string_new(NULL);

        g_string_printf(line, "%10u ", from * matrix->ranks_per_block);
        for (u32 to = 0; to < matrix->blocks; to++) {
            const struct matrix_cell *cell = matrix__cell(matrix, from, to);
            double share = (double)cell->bytes / (double)MAX(matrix->most_bytes, 1);

            g_string_append(line, cell->messages ? shades[MIN((int)(share * 4), 3)] : " ·");
        }
        page__line(page, STYLE_PLAIN, line->str);
    }
    page__paragraph(page, PAGE_INDENT, STYLE_FAINT,
                    "senders down, receivers across, %u to a cell; shades are quarters of %s",
                    matrix->ranks_per_block, units__bytes(matrix->most_bytes).text);
}

void section__matrix(struct page *page, const struct summary *summary, bool terse G_GNUC_UNUSED)
{
    size_t room = page__columns(page) - MATRIX_CELL_COLUMNS;
    g_autofree struct matrix *matrix = matrix__new(summary->record, MIN(MATRIX_BLOCKS, room / 2));

    if (!matrix->flows)
        return;
    page__heading(page, STYLE_STRONG, "Bytes from rank to rank%s",
                  matrix->is_lower_bound ? " (lower bounds)" : "");
    if (matrix->ranks <= MIN(MATRIX_RANKS_IN_FIGURES, room / MATRIX_CELL_COLUMNS))
        print_matrix_figures(page, matrix);
    else
        print_matrix_shades(page, matrix);
}
