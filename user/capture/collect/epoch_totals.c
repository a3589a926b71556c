#include "capture/collect/epoch_totals.h"

#include "base/saturating.h"

static GArray *new_column(struct epoch_totals *totals_by_epoch)
{
    GArray *column = g_array_new(FALSE, TRUE, sizeof(u64));

    g_ptr_array_add(totals_by_epoch->columns, column);
    return column;
}

struct epoch_totals *epoch_totals__of(struct tracee *tracee)
{
    struct epoch_totals *totals_by_epoch = tracee->epoch_totals;

    if (totals_by_epoch)
        return totals_by_epoch;
    totals_by_epoch = tracee->epoch_totals = g_new0(struct epoch_totals, 1);
    totals_by_epoch->columns = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    totals_by_epoch->number = new_column(totals_by_epoch);
    totals_by_epoch->time_ns = new_column(totals_by_epoch);
    totals_by_epoch->mpi_ns = new_column(totals_by_epoch);
    totals_by_epoch->mpi_sampled_ns = new_column(totals_by_epoch);
    totals_by_epoch->mpi_variance = new_column(totals_by_epoch);
    totals_by_epoch->file_wait_ns = new_column(totals_by_epoch);
    totals_by_epoch->open_file_ns = new_column(totals_by_epoch);
    totals_by_epoch->tracing_ns = new_column(totals_by_epoch);
    totals_by_epoch->memory_bytes = new_column(totals_by_epoch);
    for (unsigned kind = 0; kind < MAX_TRACKED_KINDS; kind++)
        totals_by_epoch->live[kind] = new_column(totals_by_epoch);
    return totals_by_epoch;
}

void epoch_totals__free(struct epoch_totals *totals_by_epoch)
{
    if (!totals_by_epoch)
        return;
    for (unsigned function = 0; function < MAX_FUNCTIONS; function++)
        g_free(totals_by_epoch->functions[function]);
    g_ptr_array_unref(totals_by_epoch->columns);
    g_free(totals_by_epoch);
}

static void add_function(struct epoch_totals *totals_by_epoch, guint row,
                         const struct function_reading *reading)
{
    struct function_columns *function = totals_by_epoch->functions[reading->function];

    if (!function) {
        function = totals_by_epoch->functions[reading->function] =
            g_new(struct function_columns, 1);
        for (unsigned sum = 0; sum < CALL_SUM_COUNT; sum++)
            function->sums[sum] = new_column(totals_by_epoch);
        function->variance = new_column(totals_by_epoch);
    }
    for (unsigned sum = 0; sum < CALL_SUM_COUNT; sum++)
        series__add(function->sums[sum], row, *figures__sum(&reading->figures, sum));
    series__add(function->variance, row, (u64)(reading->variance / VARIANCE_UNIT));
}

struct off_span epoch_totals__off_span(const struct tracee *tracee, unsigned function, u64 now_ns)
{
    const struct process *process = tracee->process;
    u64 last_reading_ns = tracee->epoch_totals->last_reading_ns;
    struct off_span span = tracee->epoch_totals->off[function];

    if (span.still_off || process->off[function] || process->cut_ns[function] > last_reading_ns) {
        if (!span.until_ns)
            span.from_ns = last_reading_ns;
        span.until_ns = now_ns;
    }
    span.still_off = process->off[function];
    return span;
}

void epoch_totals__add(struct tracee *tracee, u64 number, u64 now_ns, const struct reading *reading)
{
    struct epoch_totals *totals_by_epoch = epoch_totals__of(tracee);
    guint row = totals_by_epoch->number->len;

    series__add(totals_by_epoch->number, row, number);
    series__add(totals_by_epoch->time_ns, row, now_ns - tracee->process->start_ns);
    series__add(totals_by_epoch->mpi_ns, row, reading->mpi_ns);
    series__add(totals_by_epoch->mpi_sampled_ns, row, reading->mpi_estimate.time_ns);
    series__add(totals_by_epoch->mpi_variance, row,
                (u64)(reading->mpi_estimate.variance / VARIANCE_UNIT));
    series__add(totals_by_epoch->file_wait_ns, row, tracee->process->breakdown.file_wait_ns);
    series__add(totals_by_epoch->open_file_ns, row, reading->open_file_ns);
    series__add(totals_by_epoch->tracing_ns, row, reading->tracing_ns);
    series__add(totals_by_epoch->memory_bytes, row, reading->memory_bytes);
    for (unsigned kind = 0; kind < MAX_TRACKED_KINDS; kind++) {
        const struct handle_totals *handles = &tracee->process->handles[kind];
        u64 made = handles->made, freed = handles->freed;

        series__add(totals_by_epoch->live[kind], row, less(made, freed));
    }
    for (guint i = 0; i < reading->functions->len; i++)
        add_function(totals_by_epoch, row,
                     &g_array_index(reading->functions, struct function_reading, i));
    for (unsigned function = 1; function < MAX_FUNCTIONS; function++) {
        if (tracee->coverage.was_off[function])
            totals_by_epoch->off[function] = epoch_totals__off_span(tracee, function, now_ns);
    }
    totals_by_epoch->last_reading_ns = now_ns;
}

void epoch_totals__thin(struct tracee *tracee, u64 stride)
{
    struct epoch_totals *totals_by_epoch = epoch_totals__of(tracee);
    g_autoptr(GArray) numbers = g_array_copy(totals_by_epoch->number);

    FOR_EACH (GArray, column, totals_by_epoch->columns) {
        guint kept = 0;

        for (guint row = 0; row < column->len; row++) {
            if (series__at(numbers, row) % stride == 0)
                g_array_index(column, u64, kept++) = series__at(column, row);
        }
        g_array_set_size(column, kept);
    }
}
