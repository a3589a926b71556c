/* What a user wants first: which job, whether it was seen whole, and where its time went. */
#include <signal.h>

#include "report/layout/describe.h"
#include "report/text/sections.h"

#define NAME_COLUMNS 28
#define ENDINGS_SHOWN 6
#define NOTABLE_TRACING_SHARE 0.01

struct ending {
    const struct rank *example;
    GArray *ranks;
};

static void print_title(struct page *page, const struct record *record)
{
    g_autofree char *title = page__shorten(describe__or_unknown(record->command),
                                           page__columns(page) - strlen("mpitrace: "));

    page__heading(page, STYLE_STRONG, "mpitrace: %s", title);
}

static void print_job(struct page *page, const struct summary *summary)
{
    const struct record *record = summary->record;
    g_autofree char *id = page__shorten(describe__or_unknown(record->job_id), NAME_COLUMNS);
    g_autoptr(GString) text = g_string_new(NULL);

    if (summary->missing_ranks->len > 0)
        g_string_printf(text, "%s of ", units__count(record->ranks->len).text);
    g_string_append_printf(text, "%s on %s",
                           describe__counted(MAX(record->size, record->ranks->len), "rank").text,
                           describe__counted(summary->hosts, "host").text);
    if (record->library)
        g_string_append_printf(text, ", %s", record->library);
    print_title(page, record);
    page__field(page, "Job", STYLE_PLAIN, "%s, %s", id, text->str);
}

static bool ended_well(const struct rank *rank)
{
    return rank->saw_finalize &&
           (rank->end == END_RUNNING || (rank->end == END_EXITED && rank->end_code == 0));
}

static const char *relation_to_finalize(const struct rank *rank)
{
    return rank->saw_finalize ? "after" : rank__began_finalize(rank) ? "in" : "before";
}

static void append_ending(GString *text, const struct ending *ending)
{
    const struct rank *rank = ending->example;
    struct rank_list ranks = describe__ranks(ending->ranks);
    const char *when = relation_to_finalize(rank);

    if (rank->end == END_RUNNING)
        g_string_append_printf(text, "; %s still running when the record was made", ranks.text);
    else if (rank->end == END_EXITED)
        g_string_append_printf(text, "; %s exited with status %d %s MPI_Finalize", ranks.text,
                               rank->end_code, when);
    else
        g_string_append_printf(text, "; %s killed by signal %d (%s) %s MPI_Finalize", ranks.text,
                               rank->end_code, g_strsignal(rank->end_code), when);
}

/* A launcher sends that to the other ranks once one has failed. */
static bool is_terminated(const struct rank *rank)
{
    return rank->end == END_SIGNALLED && rank->end_code == SIGTERM;
}

static int compare_endings(gconstpointer left, gconstpointer right)
{
    const struct ending *a = *(void *const *)left, *b = *(void *const *)right;

    return is_terminated(a->example) - is_terminated(b->example);
}

static void append_endings(GString *text, const GPtrArray *ranks)
{
    g_autoptr(groups_t) groups = groups__new(sizeof(struct ending));
    GPtrArray *endings = groups__items(groups);

    FOR_EACH (const struct rank, rank, ranks) {
        if (ended_well(rank))
            continue;

        struct group_key key = {.names = {rank_end_names[rank->end], relation_to_finalize(rank)},
                                .variant = (u32)rank->end_code};
        struct ending *ending = groups__get(groups, key);

        if (!ending->example)
            *ending = (struct ending){rank, groups__new_array(groups, sizeof(struct rank_range))};
        rank_ranges__add(ending->ranks, rank->rank);
    }
    g_ptr_array_sort(endings, compare_endings);
    for (guint i = 0; i < MIN(endings->len, ENDINGS_SHOWN); i++)
        append_ending(text, endings->pdata[i]);
    if (endings->len > ENDINGS_SHOWN)
        g_string_append(text, "; and more");
}

static void append_late_ranks(GString *text, const GPtrArray *ranks)
{
    g_autoptr(GArray) late = rank_ranges__new();

    FOR_EACH (const struct rank, rank, ranks)
        if (rank__was_joined_late(rank))
            rank_ranges__add(late, rank->rank);

    g_string_append_printf(text, "; attached to %s after MPI_Init", describe__ranks(late).text);
}

static void append_missing_nodes(GString *text, const struct record *record)
{
    const guint most_shown = 16;
    g_autoptr(GPtrArray) names = record__missing_nodes(record);
    s64 count = record__count_missing_nodes(record);

    if (count > 0)
        g_string_append_printf(text, "; no record from %s",
                               describe__counted(MAX(count, 0), "node").text);
    for (guint i = 0; names && i < MIN(names->len, most_shown); i++)
        g_string_append_printf(text, "%s %s", i ? "," : ":", (char *)names->pdata[i]);
    if (names && names->len > most_shown)
        g_string_append_printf(text, " and %u more", names->len - most_shown);
}

static void print_status(struct page *page, const struct summary *summary)
{
    const struct record *record = summary->record;
    g_autoptr(GString) reasons = g_string_new(NULL);

    if (record->ranks->len == 0)
        g_string_append(reasons, "; no MPI process was seen");
    else if (record->size == 0)
        g_string_append(reasons, "; the size of the job is unknown");
    if (summary->missing_ranks->len > 0) {
        g_string_append_printf(reasons, "; %s missing",
                               describe__ranks(summary->missing_ranks).text);
        append_missing_nodes(reasons, record);
    }
    if (summary->attached_late)
        append_late_ranks(reasons, record->ranks);
    append_endings(reasons, record->ranks);
    if (reasons->len > 0 && !summary->complete)
        reasons->str[0] = ':';
    page__field(page, "Status", reasons->len ? STYLE_WARNING : STYLE_GOOD, "%s%s",
                summary->complete ? "complete" : "incomplete", reasons->str);
}

/* One figure, then its range over the ranks if there are several. */
static void print_spread(struct page *page, const char *label, const char *figure,
                         const struct spread *spread, struct quantity (*unit)(u64),
                         const char *mark)
{
    if (spread->ranks == 1) {
        page__field(page, label, STYLE_PLAIN, "%s", figure);
        return;
    }
    page__field(page, label, STYLE_PLAIN, "%s; min %s%s (rank %s), max %s%s (rank %s)", figure,
                mark, unit(spread->min).text, cell__rank(spread->min_rank).text, mark,
                unit(spread->max).text, cell__rank(spread->max_rank).text);
}

static void print_wall_time(struct page *page, const struct spread *wall_ns)
{
    struct quantity shortest = units__time(wall_ns->min), longest = units__time(wall_ns->max);

    if (strcmp(shortest.text, longest.text) == 0)
        page__field(page, "Wall time", STYLE_PLAIN, "%s", longest.text);
    else
        page__field(page, "Wall time", STYLE_PLAIN, "%s; min %s (rank %s)", longest.text,
                    shortest.text, cell__rank(wall_ns->min_rank).text);
}

static void print_mpi_time(struct page *page, const struct summary *summary, const char *mark)
{
    u64 mean_ns = spread__mean(&summary->mpi_ns);
    struct quantity mean =
        summary->estimated ? units__estimated_time(mean_ns, spread__mean(&summary->mpi_error_ns))
                           : units__time(mean_ns);
    g_autofree char *figure =
        g_strdup_printf("%s, %s%s per rank",
                        cell__share(*mark ? MARK_ESTIMATE : MARK_EXACT,
                                    summary__share(summary, summary->mpi_ns.total))
                            .text,
                        summary->estimated ? "" : mark, mean.text);

    print_spread(page, "In MPI", figure, &summary->mpi_ns, units__time, mark);
    if (summary->most_mpi_threads > 1)
        page__field(page, "", STYLE_FAINT,
                    "with any of up to %u threads in MPI; a function's time is summed over them",
                    summary->most_mpi_threads);
    if (summary->progress_ns.ranks)
        page__field(page, "", STYLE_FAINT, "without a progress thread's %s, on %s",
                    units__time(spread__mean(&summary->progress_ns)).text,
                    describe__counted(summary->progress_ns.ranks, "rank").text);
}

static void print_tracing(struct page *page, const struct summary *summary)
{
    double share = summary->tracing_ns.total / summary->wall_ns.total;

    if (share >= NOTABLE_TRACING_SHARE)
        page__field(page, "In probes", summary__is_distorted(summary) ? STYLE_WARNING : STYLE_PLAIN,
                    "~%s per rank, ~%s of the wall time; left out of all other times and shares",
                    units__time(spread__mean(&summary->tracing_ns)).text,
                    units__percent(share).text);
    if (share >= NOTABLE_TRACING_SHARE && summary__is_distorted(summary) &&
        summary->wall_ns.ranks > 1)
        page__field(page, "", STYLE_WARNING,
                    "ranks also wait for each other's probes, which is in their time in MPI");
}

static void print_imbalance(struct page *page, const struct summary *summary, const char *mark)
{
    const struct spread *outside = &summary->outside_mpi_ns;

    if (outside->ranks > 1)
        page__field(
            page, "Imbalance", STYLE_PLAIN, "%s; time outside MPI: mean %s%s, max %s%s (rank %s)",
            cell__share(*mark ? MARK_ESTIMATE : MARK_EXACT, summary__imbalance(summary)).text, mark,
            units__time(spread__mean(outside)).text, mark, units__time(outside->max).text,
            cell__rank(outside->max_rank).text);
}

static void print_memory(struct page *page, const struct spread *memory, guint ranks)
{
    if (memory->ranks == 0) {
        page__field(page, "Memory", STYLE_PLAIN, "n/a");
        return;
    }

    g_autofree char *figure =
        g_strdup_printf("%s peak per rank%s", units__bytes(spread__mean(memory)).text,
                        memory->ranks < ranks ? " where known" : "");

    print_spread(page, "Memory", figure, memory, units__bytes, "");
}

static void print_serial(struct page *page, const struct summary *summary)
{
    const GPtrArray *ranks = summary->record->ranks;

    print_title(page, summary->record);
    page__field(page, "Job", STYLE_WARNING, "serial: no MPI process was seen on this node");
    for (guint i = 0; i < MIN(ranks->len, ENDINGS_SHOWN); i++) {
        const struct rank *rank = ranks->pdata[i];
        const char *label = i ? "" : "Status";

        if (rank->end == END_RUNNING)
            page__field(page, label, STYLE_WARNING, "still running when the record was made");
        else if (rank->end == END_EXITED)
            page__field(page, label, rank->end_code ? STYLE_WARNING : STYLE_GOOD,
                        "exited with status %d", rank->end_code);
        else
            page__field(page, label, STYLE_WARNING, "killed by signal %d (%s)", rank->end_code,
                        g_strsignal(rank->end_code));
    }
    if (ranks->len == 0)
        return;
    print_wall_time(page, &summary->wall_ns);
    print_memory(page, &summary->memory_bytes, ranks->len);
}

void section__overview(struct page *page, const struct summary *summary, bool terse G_GNUC_UNUSED)
{
    const char *mark = summary->estimated || summary__is_distorted(summary) ? "~" : "";

    if (summary->record->serial) {
        print_serial(page, summary);
        return;
    }
    print_job(page, summary);
    print_status(page, summary);
    if (summary->record->ranks->len == 0)
        return;
    print_wall_time(page, &summary->wall_ns);
    print_tracing(page, summary);
    print_mpi_time(page, summary, mark);
    print_imbalance(page, summary, mark);
    print_memory(page, &summary->memory_bytes, summary->record->ranks->len);
}
