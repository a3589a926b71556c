/* The job over time, with its ranks' epochs gathered into a few rows. */
#include "record/window.h"
#include "report/analysis/traces.h"
#include "report/layout/describe.h"
#include "report/layout/table.h"
#include "report/text/sections.h"

#define MAX_ROWS 20

struct row {
    u64 from_ns, to_ns;
    double own_ns, mpi_ns, io_ns;
    struct figures figures;
    bool estimated;
    u64 memory_bytes, handles; /* the most of any rank */
    bool handles_known;
};

struct rows {
    u64 origin_unix_ns, from_ns, length_ns;
    struct row rows[MAX_ROWS];
};

static void add_epoch(struct row *row, const struct rank *rank, guint epoch, u64 start_ns)
{
    const struct series *series = &rank->series;
    u64 wall_ns = series__at(series->wall_ns, epoch), handles = 0;

    row->from_ns = row->to_ns ? MIN(row->from_ns, start_ns) : start_ns;
    row->to_ns = MAX(row->to_ns, start_ns + wall_ns);
    row->own_ns += (double)series__own_ns(series, epoch);
    row->mpi_ns += (double)series__at(series->mpi_ns, epoch) +
                   (double)series__at(series->mpi_sampled_ns, epoch);
    row->io_ns += (double)series__io_ns(series, epoch);
    row->estimated |= series__is_estimated(series, epoch);
    row->memory_bytes = MAX(row->memory_bytes, series__at(series->memory_bytes, epoch));
    FOR_EACH_ELEMENT (struct call_series, call, series->calls) {
        struct figures figures;

        call_series__figures(call, epoch, epoch + 1, &figures);
        figures__add(&row->figures, &figures);
    }
    FOR_EACH_ELEMENT (struct handle_series, kind, series->handles)
        handles = capped_sum(handles, series__at(kind->live, epoch));
    row->handles = MAX(row->handles, handles);
    row->handles_known |= series->handles->len > 0;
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

    for (guint i = 0; i < ranks->len; i++) {
        const struct rank *rank = ranks->pdata[i];
        u64 end_ns = rank->start_unix_ns + rank->wall_ns - rows->origin_unix_ns;

        if (series__length(&rank->series)) {
            epoch_ns = MAX(epoch_ns, rank->series.epoch_ns);
            span_ns = MAX(span_ns, end_ns - rows->from_ns);
        }
    }
    return epoch_ns ? epoch_ns * (span_ns / epoch_ns / MAX_ROWS + 1) : 0;
}

static void add_share(struct table *table, const struct row *row, double ns)
{
    table__addf(table, "%s%s", row->estimated ? "~" : "",
                units__percent(CLAMP(ns / row->own_ns, 0, 1)).text);
}

static void add_row(struct table *table, const struct row *row)
{
    const char *mark = row->estimated ? "≥" : "";

    table__add(table, units__time(row->from_ns).text);
    table__add(table, units__time(row->to_ns).text);
    add_share(table, row, row->own_ns - row->mpi_ns);
    add_share(table, row, row->mpi_ns - row->io_ns);
    add_share(table, row, row->io_ns);
    table__addf(table, "%s%s", mark, units__count(row->figures.count).text);
    if (row->figures.unsized)
        table__add(table, NULL);
    else
        table__addf(table, "%s%s", mark, units__bytes(row->figures.bytes_sent).text);
    table__add(table, row->memory_bytes ? units__bytes(row->memory_bytes).text : NULL);
    table__add(table, row->handles_known ? units__count(row->handles).text : NULL);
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
    for (guint i = 0; i < record->ranks->len; i++)
        add_rank(&rows, record->ranks->pdata[i]);
    for (size_t i = 0; i < MAX_ROWS; i++) {
        if (rows.rows[i].own_ns > 0)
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
    g_autofree char *events = describe__counted(traces__count_events(summary->record), "event");
    g_autofree char *several = describe__counted(files->len, "file");

    if (!files->len)
        return;
    page__heading(page, STYLE_STRONG, "Timeline");
    page__field(page, "Trace", STYLE_PLAIN, "%s in %s", events,
                files->len > 1 ? several : ((struct rank_trace *)files->pdata[0])->file);
    page__field(page, "", STYLE_PLAIN, "`mpitrace report --format perfetto` draws them");
}
