/* IPM's banner, column for column. */
#include <math.h>
#include <time.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "report/ipm/view.h"
#include "report/layout/describe.h"
#include "report/layout/formats.h"

#define RULE "###################################################################\n"

/* One figure over the ranks. */
struct column {
    double total, min, max;
    u32 count;
};

struct function_row {
    const char *name;
    double seconds;
    u64 count;
};

struct block {
    struct column wall, mpi, mpi_percent, calls, memory;
    struct groups *functions;
    double gflop;
    bool partial, estimated, gflop_scaled, gflop_estimated;
};

static void add_value(struct column *column, double value)
{
    column->min = column->count ? MIN(column->min, value) : value;
    column->max = MAX(column->max, value);
    column->total += value;
    column->count++;
}

static void add_region(struct block *block, const struct region *region)
{
    struct rate gflop = ipm_view__gflop(region);
    double calls = 0;

    FOR_EACH_ELEMENT (struct call, call, region->calls) {
        struct function_row *row =
            groups__get(block->functions, (struct group_key){.names = {call->name}});

        row->name = call->name;
        row->seconds += ipm_view__seconds((double)figures__total_ns(&call->figures));
        row->count = capped_sum(row->count, call->figures.count);
        calls += (double)call->figures.count;
    }
    add_value(&block->calls, calls);
    block->gflop += gflop.value;
    block->gflop_scaled |= gflop.scaled;
    block->gflop_estimated |= gflop.estimated;
    add_value(&block->wall, ipm_view__seconds((double)region->wall_ns));
    add_value(&block->mpi, ipm_view__seconds((double)region->mpi_ns));
    if (region->wall_ns)
        add_value(&block->mpi_percent, 100.0 * (double)region->mpi_ns / (double)region->wall_ns);
    block->partial |= region->partial || region->calls_partial;
    block->estimated |= region->mpi_estimated;
}

static int compare_rows(gconstpointer left, gconstpointer right)
{
    const struct function_row *a = *(void *const *)left, *b = *(void *const *)right;

    return (DESCENDING(a->seconds, b->seconds)) ?: g_strcmp0(a->name, b->name);
}

static struct block sum_ranks(const struct record *record, const GPtrArray *names, guint position)
{
    struct block block = {.functions = groups__new(sizeof(struct function_row))};

    FOR_EACH (const struct rank, rank, record->ranks) {
        struct region region = ipm_view__region(rank, names, position);

        add_region(&block, &region);
        if (rank->resources.peak_memory_bytes)
            add_value(&block.memory,
                      ipm_view__gibibytes((double)rank->resources.peak_memory_bytes));
        ipm_view__clear(&region);
    }
    g_ptr_array_sort(groups__items(block.functions), compare_rows);
    return block;
}

static struct quantity number(double value, int decimals)
{
    struct quantity text = {"n/a"};

    if (isfinite(value))
        g_snprintf(text.text, sizeof(text.text), "%.*f", decimals, decimals ? value : floor(value));
    return text;
}

static void print_row(FILE *stream, const char *label, const struct column *column, int decimals,
                      bool has_total)
{
    double known = column->count ? 1 : NAN;

    fprintf(stream, "# %-10s:    %10s   %10s   %10s   %10s%s\n", label,
            has_total ? number(column->total * known, decimals).text : "",
            number(column->total / column->count, decimals).text,
            number(column->min * known, decimals).text, number(column->max * known, decimals).text,
            decimals ? " " : "");
}

static void print_functions(FILE *stream, const struct block *block)
{
    fprintf(stream, "#\n#%35s%15s%15s\n", "[time]", "[count]", "<%wall>");
    FOR_EACH (const struct function_row, row, groups__items(block->functions)) {
        g_autofree char *name = text__printable(describe__or_unknown(row->name));

        if (row->count || row->seconds > 0)
            fprintf(stream, "# %-20s    %10.2f     %10llu     %10s\n", name, row->seconds,
                    row->count, number(100 * row->seconds / block->wall.total, 2).text);
    }
}

static void print_block(FILE *stream, const struct block *block, enum report_detail detail)
{
    fprintf(stream, "# %-10s:%14s%13s%13s%13s\n", "", "[total]", "<avg>", "min", "max");
    print_row(stream, "wallclock", &block->wall, 2, true);
    print_row(stream, "MPI", &block->mpi, 2, true);
    fputs("# %wall     :\n", stream);
    print_row(stream, "  MPI", &block->mpi_percent, 2, false);
    fputs("# #calls    :\n", stream);
    print_row(stream, "  MPI", &block->calls, 0, true);
    print_row(stream, "mem [GB]", &block->memory, 2, true);
    if (detail == REPORT_FULL)
        print_functions(stream, block);
    if (block->partial)
        fputs("#\n# note      : times are estimates and counts are lower bounds\n", stream);
    else if (block->estimated)
        fputs("#\n# note      : times are estimates and counts are exact\n", stream);
}

static struct quantity local_time(u64 unix_ns)
{
    time_t seconds = (time_t)(unix_ns / SECOND_NS);
    struct quantity text = {"n/a"};
    struct tm parts;

    if (unix_ns && localtime_r(&seconds, &parts))
        strftime(text.text, sizeof(text.text), "%a %b %d %T %Y", &parts);
    return text;
}

static void print_header(FILE *stream, const struct summary *summary, const struct block *whole)
{
    const struct record *record = summary->record;
    const struct rank *first = record->ranks->len ? record->ranks->pdata[0] : NULL;
    g_autofree char *command = text__printable(describe__or_unknown(record->command));
    g_autofree char *host = text__printable(describe__or_unknown(first ? first->host : NULL));
    g_autofree char *tasks = g_strdup_printf("%u on %u nodes", record->ranks->len, summary->hosts);
    u64 start_ns, end_ns;

    ipm_view__span(record, &start_ns, &end_ns);
    fprintf(stream, "##IPMv" IPM_VERSION "%.56s\n#\n", RULE);
    fprintf(stream, "# command   : %-26s\n", command);
    fprintf(stream, "# start     : %-26s host      : %-16s\n", local_time(start_ns).text, host);
    fprintf(stream, "# stop      : %-26s wallclock : %.2f\n",
            local_time(start_ns ? end_ns : 0).text, whole->wall.max);
    fprintf(stream, "# mpi_tasks : %-26s %%comm     : %s\n", tasks,
            number(100 * whole->mpi.total / whole->wall.total, 2).text);
    fprintf(stream, "# mem [GB]  : %-26s gflop/sec : %s\n#\n",
            number(whole->memory.count ? whole->memory.total : NAN, 2).text,
            number(whole->gflop / whole->wall.max, 2).text);
}

static void print_notes(FILE *stream, const struct summary *summary, const struct block *whole)
{
    const struct window *window = &summary->record->window;

    if (window->is_set)
        fprintf(stream, "# note      : only the window from %.2f s to %.2f s of the run\n",
                ipm_view__seconds((double)window->from_ns),
                ipm_view__seconds((double)window->to_ns));
    if (whole->gflop_scaled && isfinite(whole->gflop))
        fputs("# note      : gflop/sec is scaled up from a part of the time\n", stream);
    else if (whole->gflop_estimated && isfinite(whole->gflop))
        fputs("# note      : gflop/sec lacks counter readings that were lost\n", stream);
    if (!summary->complete && !summary->record->serial)
        fputs("# note      : not every rank was seen from MPI_Init to MPI_Finalize\n", stream);
    if (summary->most_mpi_threads > 1)
        fputs("# note      : a function's time is summed over threads\n", stream);
    if (groups__items(summary->losses)->len)
        fputs("# note      : some data was lost; the text report says which\n", stream);
}

void format__ipm(FILE *stream, const struct summary *summary, enum report_detail detail)
{
    g_autoptr(GPtrArray) names = ipm_view__region_names(summary->record);
    struct block block = sum_ranks(summary->record, names, IPM_WHOLE_RUN);

    print_header(stream, summary, &block);
    print_block(stream, &block, detail);
    print_notes(stream, summary, &block);
    fputs("#\n" RULE, stream);
    groups__free(block.functions);
    for (guint i = 0; names->len > 1 && i < names->len; i++) {
        g_autofree char *name = text__printable(names->pdata[i]);

        block = sum_ranks(summary->record, names, i);
        fprintf(stream, RULE "# region    :'%s'\n", name);
        print_block(stream, &block, detail);
        fputs("#\n" RULE, stream);
        groups__free(block.functions);
    }
}
