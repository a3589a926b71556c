/* The sections on the regions and tags that the program named. */
#include "report/analysis/rates.h"
#include "report/text/counters.h"
#include "report/text/sections.h"

#define ROWS_TERSE 12
#define ROWS_FULL 200

/* One region over the ranks that entered it. */
struct region_sum {
    struct region region; /* with no calls */
    u32 ranks;
    u64 most_wall_ns, mpi_error_ns;
};

static void add_region(struct groups *groups, const struct region *region)
{
    struct region_sum *sum = groups__get(groups, (struct group_key){.names = {region->path}});
    struct region *total = &sum->region;

    if (!sum->ranks++)
        total->counters = groups__new_array(groups, sizeof(struct counter));
    total->path = region->path;
    total->entries = capped_sum(total->entries, region->entries);
    total->wall_ns = capped_sum(total->wall_ns, region->wall_ns);
    total->mpi_ns = capped_sum(total->mpi_ns, region->mpi_ns);
    total->unclosed |= region->unclosed;
    total->partial |= region->partial;
    total->calls_partial |= region->calls_partial;
    total->mpi_estimated |= region->mpi_estimated;
    sum->mpi_error_ns = capped_sum(sum->mpi_error_ns, region__mpi_error_ns(region));
    sum->most_wall_ns = MAX(sum->most_wall_ns, region->wall_ns);
    rates__add_counters(total->counters, region->counters);
}

static void add_region_row(struct table *table, const struct region_sum *sum)
{
    const struct region *region = &sum->region;
    enum mark mark = mark__at_least_if(region->partial);
    enum mark mpi_mark =
        mark__of_time(region->partial || region->calls_partial, region->mpi_estimated);
    u64 mpi_ns = region->mpi_ns / sum->ranks;

    table__add(table, region->path);
    TABLE_ADD_CELLS(
        table, cell__count(MARK_EXACT, sum->ranks), cell__count(mark, region->entries),
        cell__time(mark, region->wall_ns / sum->ranks), cell__time(mark, sum->most_wall_ns),
        mpi_mark == MARK_ESTIMATE ? cell__estimated_time(mpi_ns, sum->mpi_error_ns / sum->ranks)
                                  : cell__time(mpi_mark, mpi_ns));
    if (region->unclosed)
        table__add_remark(table, "unclosed: it was still open when its rank or the tracing ended");
}

static void add_counter_rows(struct table *table, const struct region_sum *sum)
{
    g_autofree char *rates = text_counters__rates(sum->region.counters, sum->most_wall_ns);
    const char *path = sum->region.path;

    FOR_EACH_ELEMENT (struct counter, counter, sum->region.counters) {
        if (counter->unavailable)
            continue;
        table__add(table, path);
        table__add(table, counter->name);
        text_counters__add_cells(table, counter, sum->region.partial);
        path = "";
    }
    if (*rates)
        table__add_remark(table, "%s", rates);
}

/* The most time first, so that a short list has the regions that matter. */
static int compare_walls(gconstpointer left, gconstpointer right)
{
    const struct region_sum *a = *(void *const *)left, *b = *(void *const *)right;

    return DESCENDING(a->most_wall_ns, b->most_wall_ns);
}

void section__regions(struct page *page, const struct summary *summary, bool terse)
{
    const GPtrArray *ranks = summary->record->ranks;
    g_autoptr(groups_t) groups = groups__new(sizeof(struct region_sum));
    GPtrArray *sums = groups__items(groups);
    g_autoptr(table_t) times = table__new("<Region|Ranks|Entries|Mean wall|Longest|Mean in MPI");
    g_autoptr(table_t) counters = table__new("<Region|<Counter|Total|In MPI|Outside MPI");

    FOR_EACH (struct rank, rank, ranks)
        FOR_EACH_ELEMENT (struct region, region, rank->regions)
            add_region(groups, region);

    guint shown = MIN(sums->len, terse ? ROWS_TERSE : ROWS_FULL);

    if (shown < sums->len)
        g_ptr_array_sort(sums, compare_walls);
    for (guint i = 0; i < shown; i++) {
        add_region_row(times, sums->pdata[i]);
        add_counter_rows(counters, sums->pdata[i]);
    }
    table__print_under(times, page,
                       "Regions (entries of all ranks; each includes those within it)");
    page__say_more(page, sums->len, shown, terse);
    if (!terse)
        table__print_under(counters, page, "Counters by region");
}

static void add_tag(struct groups *groups, const struct tag *tag)
{
    struct tag *sum = groups__get(groups, (struct group_key){.names = {tag->name}});

    sum->first_ns = sum->count ? MIN(sum->first_ns, tag->first_ns) : tag->first_ns;
    sum->last_ns = MAX(sum->last_ns, tag->last_ns);
    sum->name = tag->name;
    sum->count = capped_sum(sum->count, tag->count);
    sum->partial |= tag->partial;
}

void section__tags(struct page *page, const struct summary *summary, bool terse)
{
    g_autoptr(groups_t) groups = groups__new(sizeof(struct tag));
    const GPtrArray *sums = groups__items(groups);
    g_autoptr(table_t) table = table__new("<Tag|Count|First at|Last at");

    FOR_EACH (struct rank, rank, summary->record->ranks)
        FOR_EACH_ELEMENT (struct tag, tag, rank->tags)
            add_tag(groups, tag);

    guint shown = MIN(sums->len, terse ? ROWS_TERSE : ROWS_FULL);

    for (guint i = 0; i < shown; i++) {
        const struct tag *tag = sums->pdata[i];

        table__add(table, tag->name);
        TABLE_ADD_CELLS(table, cell__count(mark__at_least_if(tag->partial), tag->count),
                        cell__time(MARK_EXACT, tag->first_ns),
                        cell__time(mark__at_least_if(tag->partial), tag->last_ns));
    }
    table__print_under(table, page, "Tags");
    page__say_more(page, sums->len, shown, terse);
}
