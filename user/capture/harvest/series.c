/* Turns running totals into the amounts of each epoch. The last one ends with the rank's totals. */
#include "base/saturating.h"
#include "capture/collect/epoch_totals.h"
#include "capture/harvest/parts.h"
#include "os/procfs.h"
#include "record/schema.h"

/* A last epoch below this part of the others is joined to the one before it. */
#define SLIVER 10

struct cutter {
    struct tracee *tracee;
    const struct epoch_totals *totals_by_epoch;
    const struct rank *rank;
    guint readings; /* that end an epoch; there is one epoch more */
};

/* A reading can miss a call just as it returns, so a total is never allowed to fall. */
static void cut(const struct cutter *cutter, const GArray *totals, u64 final, GArray *column)
{
    u64 before = 0;

    for (guint epoch = 0; epoch <= cutter->readings && before < final; epoch++) {
        u64 total = epoch < cutter->readings ? (totals ? series__at(totals, epoch) : 0) : final;

        total = CLAMP(total, before, final);
        series__add(column, epoch, total - before);
        before = total;
    }
}

/* A receive stands as hidden until it completes. Only those that stayed so are kept. */
static void cut_hidden(const struct cutter *cutter, const GArray *totals, u64 final, GArray *column)
{
    u64 after = final;

    for (guint epoch = cutter->readings + 1; after && epoch-- > 0;) {
        u64 before = epoch && totals ? MIN(series__at(totals, epoch - 1), after) : 0;

        series__add(column, epoch, after - before);
        after = before;
    }
}

static u64 error_ns(const struct cutter *cutter, guint epoch, u64 sampled_ns,
                    const GArray *variances, double final_variance)
{
    double before = epoch && variances ? (double)series__at(variances, epoch - 1) : 0;
    double after = variances ? (double)series__at(variances, epoch) : 0;
    struct estimate estimate = {.time_ns = sampled_ns};

    after = epoch < cutter->readings ? after * VARIANCE_UNIT : final_variance;
    estimate.variance = MAX(after - before * VARIANCE_UNIT, 0);
    return sampler__error_ns(cutter->tracee, &estimate,
                             series__at(cutter->rank->series.wall_ns, epoch) *
                                 MAX(cutter->rank->mpi_threads, 1));
}

static bool overlaps(const struct cutter *cutter, guint epoch, struct off_span span)
{
    const GArray *ends_ns = cutter->totals_by_epoch->time_ns;
    u64 start_ns = cutter->tracee->process->start_ns;

    return span.until_ns > (epoch ? start_ns + series__at(ends_ns, epoch - 1) : 0) &&
           (epoch == cutter->readings || span.from_ns < start_ns + series__at(ends_ns, epoch));
}

static void cut_call(const struct cutter *cutter, unsigned function, const struct call *call,
                     double variance, struct call_series *series)
{
    static const struct function_columns unread;
    const struct function_columns *totals = cutter->totals_by_epoch->functions[function] ?: &unread;
    struct off_span span = epoch_totals__off_span(cutter->tracee, function, G_MAXUINT64);

    schema__init(&call_series_schema, series);
    series->name = call->name;
    series->class_name = call->class_name;
    for (unsigned sum = 0; sum < CALL_SUM_COUNT; sum++) {
        GArray *column = call_series__sum(series, sum);
        bool is_hidden =
            column == series->hidden_receives || column == series->hidden_capacity_bytes;

        (is_hidden ? cut_hidden : cut)(cutter, totals->sums[sum],
                                       *figures__sum(&call->figures, sum), column);
    }
    for (guint epoch = 0; epoch <= cutter->readings; epoch++) {
        u64 sampled_ns = series__at(series->sampled_ns, epoch);
        bool partial = call->figures.partial && (sampled_ns || overlaps(cutter, epoch, span));

        series__add(series->partial, epoch, partial);
        if (partial || sampled_ns)
            series__add(series->sampled_error_ns, epoch,
                        error_ns(cutter, epoch, sampled_ns, totals->variance, variance));
    }
}

static void cut_calls(const struct cutter *cutter, const struct rank_builder *builder)
{
    const struct catalog *catalog = &cutter->tracee->session->catalog;
    g_autoptr(GList) sites = sampler__sites(cutter->tracee);
    double variances[MAX_FUNCTIONS] = {0};

    for (const GList *item = sites; item; item = item->next) {
        const struct sampled_site *site = item->data;

        variances[site->function] += site->estimate.variance;
    }
    for (unsigned function = 1; function < FIRST_PAIR_FUNCTION; function++) {
        guint position = builder->call_position[function];
        struct call_series series = {0};

        if (!position || catalog->rules[function].class == CLASS_INIT)
            continue;
        cut_call(cutter, function, &g_array_index(builder->rank->calls, struct call, position - 1),
                 variances[function], &series);
        g_array_append_val(builder->rank->series.calls, series);
    }
}

static void cut_mpi_time(const struct cutter *cutter, struct series *series)
{
    const struct epoch_totals *totals_by_epoch = cutter->totals_by_epoch;
    struct off_span any = {.from_ns = G_MAXUINT64};

    for (unsigned function = 1; function < FIRST_PAIR_FUNCTION; function++) {
        struct off_span span = epoch_totals__off_span(cutter->tracee, function, G_MAXUINT64);

        if (cutter->tracee->coverage.was_off[function] && span.until_ns) {
            any.from_ns = MIN(any.from_ns, span.from_ns);
            any.until_ns = MAX(any.until_ns, span.until_ns);
        }
    }
    cut(cutter, totals_by_epoch->mpi_ns, cutter->rank->mpi_ns, series->mpi_ns);
    cut(cutter, totals_by_epoch->mpi_sampled_ns, cutter->rank->mpi_sampled_ns,
        series->mpi_sampled_ns);
    for (guint epoch = 0; epoch <= cutter->readings; epoch++) {
        u64 sampled_ns = series__at(series->mpi_sampled_ns, epoch);

        if (sampled_ns || overlaps(cutter, epoch, any))
            series__add(series->mpi_sampled_error_ns, epoch,
                        error_ns(cutter, epoch, sampled_ns, totals_by_epoch->mpi_variance,
                                 sampler__total(cutter->tracee).variance));
    }
}

/* A wait is known only once its call returns, but it lay at the start of that call. */
static void cut_file_waits(const struct cutter *cutter, struct series *series)
{
    g_autoptr(GArray) totals = g_array_new(FALSE, TRUE, sizeof(u64));
    u64 total_ns = cutter->rank->file_wait_ns;

    for (guint reading = cutter->readings; reading-- > 0;) {
        total_ns = MIN(total_ns, series__at(cutter->totals_by_epoch->file_wait_ns, reading) +
                                     series__at(cutter->totals_by_epoch->open_file_ns, reading));
        series__add(totals, reading, total_ns);
    }
    cut(cutter, totals, cutter->rank->file_wait_ns, series->file_wait_ns);
}

static void copy_levels(const struct cutter *cutter, const GArray *levels, u64 final,
                        GArray *column)
{
    for (guint epoch = 0; epoch < cutter->readings; epoch++)
        series__add(column, epoch, series__at(levels, epoch));
    series__add(column, cutter->readings, final);
}

static void copy_handles(const struct cutter *cutter, const struct rank_builder *builder)
{
    for (unsigned kind = 0; kind < MAX_TRACKED_KINDS; kind++) {
        struct handle_totals totals = cutter->tracee->process->handles[kind];
        struct handle_series series = {0};

        if (!builder->tracked[kind] || !totals.made)
            continue;
        schema__init(&handle_series_schema, &series);
        series.kind = harvest__kind_name(cutter->tracee->session, kind);
        copy_levels(cutter, cutter->totals_by_epoch->live[kind], less(totals.made, totals.freed),
                    series.live);
        g_array_append_val(builder->rank->series.handles, series);
    }
}

void harvest__series(const struct rank_builder *builder, u64 epoch_ns)
{
    struct tracee *tracee = builder->tracee;
    const struct epoch_totals *totals_by_epoch = epoch_totals__of(tracee);
    struct cutter cutter = {tracee, totals_by_epoch, builder->rank, totals_by_epoch->time_ns->len};
    struct series *series = &builder->rank->series;
    u64 *peak_bytes = &builder->rank->resources.peak_memory_bytes;
    bool is_running = !tracee->exited && !tracee->process->end_ns;

    while (cutter.readings &&
           series__at(totals_by_epoch->time_ns, cutter.readings - 1) + epoch_ns / SLIVER >
               builder->rank->wall_ns)
        cutter.readings--;
    series->epoch_ns = epoch_ns;
    cut(&cutter, totals_by_epoch->time_ns, builder->rank->wall_ns, series->wall_ns);
    cut(&cutter, totals_by_epoch->tracing_ns, builder->rank->tracing_ns, series->tracing_ns);
    cut_mpi_time(&cutter, series);
    copy_levels(&cutter, totals_by_epoch->memory_bytes,
                is_running ? procfs__resident_bytes(tracee->pid) : 0, series->memory_bytes);
    /* The kernel's own peak rests on counts that lag behind. */
    for (guint epoch = 0; *peak_bytes && epoch < series->memory_bytes->len; epoch++)
        *peak_bytes = MAX(*peak_bytes, series__at(series->memory_bytes, epoch));
    cut_calls(&cutter, builder);
    cut_file_waits(&cutter, series);
    copy_handles(&cutter, builder);
}
