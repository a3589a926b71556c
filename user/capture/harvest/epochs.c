#include "capture/harvest/epochs.h"

#include "base/clock.h"
#include "capture/agent/mirror.h"
#include "capture/budget/mpi_time.h"
#include "capture/collect/epoch_totals.h"
#include "capture/state/tables.h"
#include "os/procfs.h"

#define DEFAULT_INTERVAL_NS (10 * SECOND_NS)
#define MAX_EPOCHS 256
#define LONG_CALL_NS (5 * MILLISECOND_NS)
#define MAX_ATTEMPTS 3

/* How far a job's epochs have come. */
struct epoch_clock {
    u64 origin_ns;
    u64 intervals; /* that have ended */
    u32 doublings; /* of an epoch's length, which begins as one interval */
};

static u64 interval_ns(const struct session *session)
{
    return session->options.interval_ns ?: DEFAULT_INTERVAL_NS;
}

static bool is_measured(const struct tracee *tracee)
{
    const struct process *process = tracee->process;

    return process->start_ns && !process->end_ns && !process->exit_ns && !tracee->left_ns;
}

static struct reading *reading_for(GHashTable *readings, u32 tracee_id)
{
    return g_hash_table_lookup(readings, GUINT_TO_POINTER(tracee_id));
}

static void free_reading(gpointer reading)
{
    g_array_unref(((struct reading *)reading)->functions);
    g_free(reading);
}

static bool read_function(const void *key_data, const void *value, void *readings)
{
    const struct place_key *key = key_data;
    struct reading *reading = reading_for(readings, key->tracee_id);
    struct function_reading function = {
        .function = key->function,
        .figures = harvest__figures(&((const struct function_totals *)value)->totals)};

    if (reading && key->function < FIRST_PAIR_FUNCTION)
        g_array_append_val(reading->functions, function);
    return false;
}

/* Returns false if a long call ended meanwhile, since the totals may or may not have it. */
static bool read_totals(const struct job *job, const struct session *session, GHashTable *readings,
                        struct thread_view *views, u32 view_count)
{
    const struct kernel *kernel = session->kernel;
    u64 began_ns = clock__now_ns();
    bool settled = true;

    memcpy(views, kernel->views, view_count * sizeof(*views));
    FOR_EACH (struct tracee, tracee, job->tracees) {
        struct reading *reading = g_new0(struct reading, 1);

        reading->functions = g_array_new(FALSE, FALSE, sizeof(struct function_reading));
        g_hash_table_insert(readings, GUINT_TO_POINTER(tracee->id), reading);
    }
    SWEEP_TABLE(session, functions, read_function, readings);
    FOR_EACH (struct tracee, tracee, job->tracees) {
        mirror__refresh(tracee);
        reading_for(readings, tracee->id)->mpi_ns = tracee->process->mpi_ns;
    }
    for (u32 i = 0; i < view_count; i++) {
        struct thread_view before = views[i];

        views[i] = kernel->views[i];
        if (before.function && before.start_ns + LONG_CALL_NS < began_ns &&
            (!views[i].function || views[i].start_ns != before.start_ns))
            settled = false;
    }
    return settled;
}

static void read_open_call(const struct tracee *tracee, const struct thread_view *view, u64 now_ns,
                           struct reading *reading)
{
    struct function_reading open = {.function = view->function % MAX_FUNCTIONS,
                                    .figures =
                                        harvest__open_figures(tracee->process, view, now_ns)};

    g_array_append_val(reading->functions, open);
    if (harvest__is_mpi_time(tracee, view))
        reading->mpi_ns += open.figures.time_ns;
    if (tracee->session->catalog.rules[open.function].flags & CALL_ON_WHOLE_GROUP)
        reading->open_file_ns += open.figures.time_ns;
}

static void read_estimates(struct tracee *tracee, struct reading *reading)
{
    struct mpi_time time = mpi_time__of(tracee, reading->mpi_ns, clock__now_ns());
    g_autoptr(GList) sites = sampler__sites(tracee);

    for (const GList *item = sites; item; item = item->next) {
        const struct sampled_site *site = item->data;
        struct function_reading sampled = {
            site->function, {.sampled_ns = site->estimate.time_ns}, site->estimate.variance};

        g_array_append_val(reading->functions, sampled);
    }
    reading->mpi_ns = time.measured_ns;
    reading->mpi_estimate = (struct estimate){time.sampled_ns, sampler__total(tracee).variance};
    reading->tracing_ns = mpi_time__tracing_ns(tracee);
}

static void end_epoch(const struct session *session, const struct job *job, u64 number)
{
    g_autoptr(GHashTable) readings = g_hash_table_new_full(NULL, NULL, NULL, free_reading);
    u32 view_count = session->kernel->state->views_used;
    struct thread_view *views = g_new(struct thread_view, view_count + 1);
    u64 now_ns;

    for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        if (read_totals(job, session, readings, views, view_count))
            break;
    }
    now_ns = clock__now_ns();
    FOR_EACH (struct tracee, tracee, job->tracees) {
        struct reading *reading = reading_for(readings, tracee->id);

        if (!is_measured(tracee) || tracee->process->start_ns >= now_ns)
            continue;
        for (u32 i = 0; i < view_count; i++) {
            if (views[i].tracee_id == tracee->id && views[i].function)
                read_open_call(tracee, &views[i], now_ns, reading);
        }
        read_estimates(tracee, reading);
        reading->memory_bytes = procfs__resident_bytes(tracee->pid);
        epoch_totals__add(tracee, number, now_ns, reading);
    }
    g_free(views);
}

static void end_interval(struct session *session, struct job *job, u64 number)
{
    struct epoch_clock *clock = job->epoch_clock;

    while (number >> clock->doublings >= MAX_EPOCHS) {
        clock->doublings++;
        FOR_EACH (struct tracee, tracee, job->tracees)
            epoch_totals__thin(tracee, 1ULL << clock->doublings);
    }
    /* A reading that comes late stands for the last one that was due. */
    if (number >> clock->doublings > clock->intervals >> clock->doublings)
        end_epoch(session, job, number >> clock->doublings << clock->doublings);
    clock->intervals = number;
}

/* When the first rank's wall time began, or 0. A serial command gives way to its MPI ranks. */
static u64 find_origin_ns(const struct job *job)
{
    u64 origin_ns = 0;

    FOR_EACH (struct tracee, tracee, job->tracees) {
        u64 start_ns = tracee->process->start_ns;

        if (start_ns && (!origin_ns || start_ns < origin_ns))
            origin_ns = start_ns;
    }
    return origin_ns;
}

u64 epochs__tick(struct session *session, struct job *job, u64 now_ns, bool *interval_ended)
{
    u64 length_ns = interval_ns(session), origin_ns = find_origin_ns(job), elapsed_ns;

    job->epoch_clock = job->epoch_clock ?: g_new0(struct epoch_clock, 1);
    if (origin_ns != job->epoch_clock->origin_ns)
        *job->epoch_clock = (struct epoch_clock){.origin_ns = origin_ns};
    if (!origin_ns || origin_ns > now_ns || job->emptied_ns)
        return length_ns / 2;
    elapsed_ns = now_ns - origin_ns;
    *interval_ended = elapsed_ns / length_ns > job->epoch_clock->intervals;
    if (*interval_ended)
        end_interval(session, job, elapsed_ns / length_ns);
    return length_ns - elapsed_ns % length_ns;
}

void epochs__harvest(struct harvest *harvest)
{
    const struct session *session = harvest->session;
    g_autoptr(GList) builders = g_hash_table_get_values(harvest->builders);

    for (const GList *item = builders; item; item = item->next) {
        const struct rank_builder *builder = item->data;
        const struct epoch_clock *clock =
            builder->tracee->job->epoch_clock ?: &(struct epoch_clock){0};

        if (builder->rank->wall_ns && (session->options.interval_ns || clock->intervals))
            harvest__series(builder, interval_ns(session) << clock->doublings);
    }
}
