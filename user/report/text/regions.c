/* The sections on the regions and tags that the program named. */
#include "report/analysis/rates.h"
#include "report/layout/describe.h"
#include "report/text/counters.h"
#include "report/text/sections.h"

#define ROWS_TERSE 12
#define ROWS_FULL 200

/* One region over the ranks that entered it. */
struct region_sum {
    struct region region; /* with no calls */
    u32 ranks;
    u64 most_wall_ns;
};

static void clear_sum(void *sum)
{
    g_array_unref(((struct region_sum *)sum)->region.counters);
}

static void add_region(struct groups *groups, const struct region *region)
{
    struct region_sum *sum = groups__get(groups, (struct group_key){.names = {region->path}});
    struct region *total = &sum->region;

    if (!sum->ranks++)
        total->counters = g_array_new(FALSE, FALSE, sizeof(struct counter));
    total->path = region->path;
    total->entries = capped_sum(total->entries, region->entries);
    total->wall_ns = capped_sum(total->wall_ns, region->wall_ns);
    total->mpi_ns = capped_sum(total->mpi_ns, region->mpi_ns);
    total->unclosed |= region->unclosed;
    total->partial |= region->partial;
    total->calls_partial |= region->calls_partial;
    sum->most_wall_ns = MAX(sum->most_wall_ns, region->wall_ns);
    rates__add_counters(total->counters, region->counters);
}

static void add_region_row(struct table *table, const struct region_sum *sum)
{
    const struct region *region = &sum->region;
    const char *least = region->partial ? "≥" : "";

    table__add(table, region->path);
    table__add(table, units__count(sum->ranks).text);
    table__addf(table, "%s%s", least, units__count(region->entries).text);
    table__addf(table, "%s%s", least, units__time(region->wall_ns / sum->ranks).text);
    table__addf(table, "%s%s", least, units__time(sum->most_wall_ns).text);
    table__addf(table, "%s%s", region->calls_partial ? "≥" : least,
                units__time(region->mpi_ns / sum->ranks).text);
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
        table__add_remark(table, rates);
}

/* The most time first, so that a short list has the regions that matter. */
static int compare_walls(gconstpointer left, gconstpointer right)
{
    const struct region_sum *a = *(void *const *)left, *b = *(void *const *)right;

    return (a->most_wall_ns < b->most_wall_ns) - (a->most_wall_ns > b->most_wall_ns);
}

void section__regions(struct page *page, const struct summary *summary, bool terse)
{
    const GPtrArray *ranks = summary->record->ranks;
    struct groups *groups = groups__new(sizeof(struct region_sum), clear_sum);
    GPtrArray *sums = groups__items(groups);
    g_autoptr(table_t) times = table__new("<Region|Ranks|Entries|Mean wall|Longest|Mean in MPI");
    g_autoptr(table_t) counters = table__new("<Region|<Counter|Total|In MPI|Outside MPI");

    for (guint i = 0; i < ranks->len; i++) {
        FOR_EACH_ELEMENT (struct region, region, ((const struct rank *)ranks->pdata[i])->regions)
            add_region(groups, region);
    }

    guint shown = MIN(sums->len, terse ? ROWS_TERSE : ROWS_FULL);

    if (shown < sums->len)
        g_ptr_array_sort(sums, compare_walls);
    for (guint i = 0; i < shown; i++) {
        add_region_row(times, sums->pdata[i]);
        add_counter_rows(counters, sums->pdata[i]);
    }
    if (shown) {
        page__heading(page, STYLE_STRONG,
                      "Regions (entries of all ranks; each includes those within it)");
        table__print(times, page);
        page__say_more(page, sums->len, shown, terse);
    }
    if (!terse && !table__is_empty(counters)) {
        page__heading(page, STYLE_STRONG, "Counters by region");
        table__print(counters, page);
    }
    groups__free(groups);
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
    const GPtrArray *ranks = summary->record->ranks;
    struct groups *groups = groups__new(sizeof(struct tag), NULL);
    const GPtrArray *sums = groups__items(groups);
    g_autoptr(table_t) table = table__new("<Tag|Count|First at|Last at");

    for (guint i = 0; i < ranks->len; i++) {
        FOR_EACH_ELEMENT (struct tag, tag, ((const struct rank *)ranks->pdata[i])->tags)
            add_tag(groups, tag);
    }

    guint shown = MIN(sums->len, terse ? ROWS_TERSE : ROWS_FULL);

    for (guint i = 0; i < shown; i++) {
        const struct tag *tag = sums->pdata[i];

        table__add(table, tag->name);
        table__addf(table, "%s%s", tag->partial ? "≥" : "", units__count(tag->count).text);
        table__add(table, units__time(tag->first_ns).text);
        table__addf(table, "%s%s", tag->partial ? "≥" : "", units__time(tag->last_ns).text);
    }
    if (shown) {
        page__heading(page, STYLE_STRONG, "Tags");
        table__print(table, page);
        page__say_more(page, sums->len, shown, terse);
    }
    groups__free(groups);
}
