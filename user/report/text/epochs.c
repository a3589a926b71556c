/* The job over time, with its ranks' epochs gathered into a few rows. */
#include "record/window.h"
#include "report/analysis/epoch_sum.h"
#include "report/analysis/traces.h"
#include "report/layout/describe.h"
#include "report/layout/table.h"
#include "report/text/sections.h"

#define MAX_ROWS 20

struct row {
    u64 from_ns, to_ns;
    struct epoch_sum sum;
    struct figures figures;
    bool misses_calls;
};

struct rows {
    u64 origin_unix_ns, from_ns, length_ns;
    struct row rows[MAX_ROWS];
};

static void add_epoch(struct row *row, const struct rank *rank, guint epoch, u64 start_ns)
{
    const struct series *series = &rank->series;
    u64 wall_ns = series__at(series->wall_ns, epoch);

    row->from_ns = row->to_ns ? MIN(row->from_ns, start_ns) : start_ns;
    row->to_ns = MAX(row->to_ns, start_ns + wall_ns);
    epoch_sum__add(&row->sum, series, epoch);
    row->misses_calls |= !rank->by_agent && series__is_estimated(series, epoch);
    FOR_EACH_ELEMENT (struct call_series, call, series->calls) {
        struct figures figures;

        call_series__figures(call, epoch, epoch + 1, &figures);
        figures__add(&row->figures, &figures);
    }
}

/* An epoch goes whole to the row that has its middle. */
static void add_rank(struct rows *rows, const struct rank *rank)
{
    u64 start_ns = rank->start_unix_ns - rows->origin_unix_ns;

    for (guint epoch = 0; epoch < series__length(&rank->series); epoch++) {
        u64 wall_ns = series__at(rank->series.wall_ns, epoch);
        u64 row = (start_ns + wall_ns / 2 - rows->from_ns) / rows->length_ns;

        add_epoch(&rows->rows[MIN(row, MAX_ROWS - 1)], rank, epoch, start_ns);
        start_ns += wall_ns;
    }
}

/* A whole number of the longest epochs; 0 if there is no series. */
static u64 choose_length_ns(const struct rows *rows, const GPtrArray *ranks)
{
    u64 epoch_ns = 0, span_ns = 0;

    FOR_EACH (const struct rank, rank, ranks) {
        u64 end_ns = rank->start_unix_ns + rank->wall_ns - rows->origin_unix_ns;

        if (series__length(&rank->series)) {
            epoch_ns = MAX(epoch_ns, rank->series.epoch_ns);
            span_ns = MAX(span_ns, end_ns - rows->from_ns);
        }
    }
    return epoch_ns ? epoch_ns * (span_ns / epoch_ns / MAX_ROWS + 1) : 0;
}

static struct cell share_of(const struct epoch_sum *sum, double ns)
{
    return cell__share(sum->estimated ? MARK_ESTIMATE : MARK_EXACT, CLAMP(ns / sum->own_ns, 0, 1));
}

static void add_row(struct table *table, const struct row *row)
{
    const struct epoch_sum *sum = &row->sum;
    enum mark mark = mark__at_least_if(row->misses_calls || row->figures.partial);

    TABLE_ADD_CELLS(
        table, cell__time(MARK_EXACT, row->from_ns), cell__time(MARK_EXACT, row->to_ns),
        share_of(sum, sum->own_ns - sum->mpi_ns), share_of(sum, sum->mpi_ns - sum->io_ns),
        share_of(sum, sum->io_ns), cell__count(mark, row->figures.count),
        cell__bytes(row->figures.unsized ? MARK_UNKNOWN : mark, row->figures.bytes_sent),
        cell__bytes(mark__if_known(sum->memory_bytes), sum->memory_bytes),
        cell__count(mark__if_known(sum->handles_known), sum->handles));
}

void section__epochs(struct page *page, const struct summary *summary, bool terse G_GNUC_UNUSED)
{
    const struct record *record = summary->record;
    g_autoptr(table_t) table = table__new("From|To|Compute|MPI|MPI-IO|Calls|Sent|Memory|Handles");
    struct rows rows = {.origin_unix_ns = window__origin_unix_ns(record),
                        .from_ns = record->window.from_ns};

    rows.length_ns = choose_length_ns(&rows, record->ranks);
    if (!rows.length_ns)
        return;
    FOR_EACH (struct rank, rank, record->ranks)
        add_rank(&rows, rank);
    for (size_t i = 0; i < MAX_ROWS; i++) {
        if (rows.rows[i].sum.own_ns > 0)
            add_row(table, &rows.rows[i]);
    }
    page__heading(page, STYLE_STRONG, "Over time (all ranks; memory and handles of the highest)");
    table__print(table, page);
}

void section__window(struct page *page, const struct summary *summary, bool terse G_GNUC_UNUSED)
{
    const struct window *window = &summary->record->window;

    if (window->is_set)
        page__field(page, "Window", STYLE_WARNING, "from %s to %s of the job, in whole epochs",
                    units__time(window->from_ns).text, units__time(window->to_ns).text);
}

void section__traces(struct page *page, const struct summary *summary, bool terse G_GNUC_UNUSED)
{
    g_autoptr(GPtrArray) files = traces__files(summary->record);

    if (!files->len)
        return;
    page__heading(page, STYLE_STRONG, "Timeline");
    page__field(page, "Trace", STYLE_PLAIN, "%s in %s",
                describe__counted(traces__count_events(summary->record), "event").text,
                files->len > 1 ? describe__counted(files->len, "file").text
                               : ((struct rank_trace *)files->pdata[0])->file);
    page__field(page, "", STYLE_PLAIN, "`mpitrace report --format perfetto` draws them");
}
