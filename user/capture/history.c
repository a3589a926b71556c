#include "capture/history_private.h"

static GArray *new_column(struct history *history)
{
    GArray *column = g_array_new(FALSE, TRUE, sizeof(u64));

    g_ptr_array_add(history->columns, column);
    return column;
}

struct history *history__of(struct tracee *tracee)
{
    struct history *history = tracee->history;

    if (history)
        return history;
    history = tracee->history = g_new0(struct history, 1);
    history->columns = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    history->number = new_column(history);
    history->time_ns = new_column(history);
    history->mpi_ns = new_column(history);
    history->mpi_sampled_ns = new_column(history);
    history->mpi_variance = new_column(history);
    history->file_wait_ns = new_column(history);
    history->open_file_ns = new_column(history);
    history->tracing_ns = new_column(history);
    history->memory_bytes = new_column(history);
    for (unsigned kind = 0; kind < MAX_TRACKED_KINDS; kind++)
        history->live[kind] = new_column(history);
    return history;
}

void history__free(struct history *history)
{
    if (!history)
        return;
    for (unsigned function = 0; function < MAX_FUNCTIONS; function++)
        g_free(history->functions[function]);
    g_ptr_array_unref(history->columns);
    g_free(history);
}

static void add_function(struct history *history, guint row, const struct function_reading *reading)
{
    struct function_history *function = history->functions[reading->function];

    if (!function) {
        function = history->functions[reading->function] = g_new(struct function_history, 1);
        for (unsigned sum = 0; sum < CALL_SUM_COUNT; sum++)
            function->sums[sum] = new_column(history);
        function->variance = new_column(history);
    }
    for (unsigned sum = 0; sum < CALL_SUM_COUNT; sum++)
        series__add(function->sums[sum], row, *figures__sum(&reading->figures, sum));
    series__add(function->variance, row, (u64)(reading->variance / VARIANCE_UNIT));
}

struct off_span history__off_span(const struct tracee *tracee, unsigned function, u64 now_ns)
{
    const struct process *process = tracee->process;
    u64 last_reading_ns = tracee->history->last_reading_ns;
    struct off_span span = tracee->history->off[function];

    if (span.still_off || process->off[function] || process->cut_ns[function] > last_reading_ns) {
        if (!span.until_ns)
            span.from_ns = last_reading_ns;
        span.until_ns = now_ns;
    }
    span.still_off = process->off[function];
    return span;
}

void history__add(struct tracee *tracee, u64 number, u64 now_ns, const struct reading *reading)
{
    struct history *history = history__of(tracee);
    guint row = history->number->len;

    series__add(history->number, row, number);
    series__add(history->time_ns, row, now_ns - tracee->process->start_ns);
    series__add(history->mpi_ns, row, reading->mpi_ns);
    series__add(history->mpi_sampled_ns, row, reading->mpi_estimate.time_ns);
    series__add(history->mpi_variance, row, (u64)(reading->mpi_estimate.variance / VARIANCE_UNIT));
    series__add(history->file_wait_ns, row, tracee->process->breakdown.file_wait_ns);
    series__add(history->open_file_ns, row, reading->open_file_ns);
    series__add(history->tracing_ns, row, reading->tracing_ns);
    series__add(history->memory_bytes, row, reading->memory_bytes);
    for (unsigned kind = 0; kind < MAX_TRACKED_KINDS; kind++) {
        const struct handle_totals *handles = &tracee->process->handles[kind];
        u64 made = handles->made, freed = handles->freed;

        series__add(history->live[kind], row, made - MIN(freed, made));
    }
    for (guint i = 0; i < reading->functions->len; i++)
        add_function(history, row, &g_array_index(reading->functions, struct function_reading, i));
    for (unsigned function = 1; function < MAX_FUNCTIONS; function++) {
        if (tracee->was_off[function])
            history->off[function] = history__off_span(tracee, function, now_ns);
    }
    history->last_reading_ns = now_ns;
}

void history__thin(struct tracee *tracee, u64 stride)
{
    struct history *history = history__of(tracee);
    g_autoptr(GArray) numbers = g_array_copy(history->number);

    FOR_EACH (GArray, column, history->columns) {
        guint kept = 0;

        for (guint row = 0; row < column->len; row++) {
            if (series__at(numbers, row) % stride == 0)
                g_array_index(column, u64, kept++) = series__at(column, row);
        }
        g_array_set_size(column, kept);
    }
}
