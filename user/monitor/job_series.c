#include "monitor/job_series.h"

#include <pwd.h>

#define MAX_FUNCTION_LABELS 32
#define OTHER_FUNCTIONS "other"
#define LAUNCH_DIGITS 8
#define BUCKET_STEP 2 /* so each bound is four times the one before */

enum folding {
    FOLD_SUM,
    FOLD_LEAST,
    FOLD_MOST,
};

struct row {
    const char *variable; /* after "mpitrace_" */
    const char *label;    /* for its objects, if it has any */
    enum folding folding;
    double per_unit; /* how many of the figure make one of the metric */
    struct metric metric;
};

// clang-format off
static const struct row rows[] = {
    {"calls_count", "function", FOLD_SUM, 1, {"calls_total", "counter",
     "Calls of an MPI function by a job's ranks on this node."}},
    {"calls_time_ns", "function", FOLD_SUM, 1e9, {"call_seconds_total", "counter",
     "Time in an MPI function, summed over ranks and threads."}},
    {"calls_bytes_sent", "function", FOLD_SUM, 1, {"sent_bytes_total", "counter",
     "Bytes that an MPI function sent or wrote."}},
    {"calls_bytes_received", "function", FOLD_SUM, 1, {"received_bytes_total", "counter",
     "Bytes that an MPI function received or read."}},
    {"time_wall_ns", NULL, FOLD_SUM, 1e9, {"wall_seconds_total", "counter",
     "Time since MPI_Init returned or the monitor came, summed over ranks."}},
    {"time_mpi_ns", NULL, FOLD_SUM, 1e9, {"mpi_seconds_total", "counter",
     "Time with any thread in MPI, summed over ranks."}},
    {"overhead_cost_ns", NULL, FOLD_SUM, 1e9, {"overhead_seconds_total", "counter",
     "What probes and samples have cost the ranks."}},
    {"lost_count", "kind", FOLD_SUM, 1, {"lost_total", "counter",
     "What the monitor could not record."}},
    {"time_mpi_share", NULL, FOLD_LEAST, 1, {"min_mpi_time_ratio", "gauge",
     "The share of its time in MPI, for the rank with the least."}},
    {"time_mpi_share", NULL, FOLD_MOST, 1, {"max_mpi_time_ratio", "gauge",
     "The share of its time in MPI, for the rank with the most."}},
    {"current_elapsed_ns", NULL, FOLD_LEAST, 1e9, {"min_open_call_seconds", "gauge",
     "How long every rank has been in its present call; 0 if one is in none."}},
    {"current_elapsed_ns", NULL, FOLD_MOST, 1e9, {"max_open_call_seconds", "gauge",
     "How long the oldest call in progress has taken."}},
    {"handles_live", "kind", FOLD_SUM, 1, {"live_handles", "gauge",
     "Handles that were made and not yet freed."}},
    {"memory_resident_bytes", NULL, FOLD_SUM, 1, {"resident_memory_bytes", "gauge",
     "Resident memory, summed over ranks."}},
};

static const struct spread {
    size_t offset; /* in struct call */
    unsigned first_bucket, last_bucket;
    double per_unit; /* how many of the figure make one of the metric */
    struct metric metric;
} spreads[] = {
    {offsetof(struct call, latency_ns), 10, 36, 1e9, {"call_duration_seconds", "histogram",
     "How long the MPI calls took that have returned."}},
    {offsetof(struct call, message_bytes), 0, 32, 1, {"message_size_bytes", "histogram",
     "The sizes of messages sent and received."}},
};

static const struct metric
    ranks_metric = {"job_ranks", "gauge", "A job's ranks that are running on this node."},
    info_metric = {"job_info", "gauge", "Always 1; its labels describe the job."},
    inexact_metric = {"inexact", "gauge", "1 for each series that is a lower bound or an estimate."};
// clang-format on

struct cell {
    const char *object; /* interned, or NULL */
    double shown, gathered;
    unsigned ranks; /* that gave it a value in this reading */
    enum quality quality;
    bool has_unknown;
};

struct job_series {
    struct identity identity;
    char *labels;
    unsigned ranks;
    GPtrArray *functions; /* that have a label of their own, which they then keep */
    GArray *cells[G_N_ELEMENTS(rows)];
    struct {
        u64 shown[HISTOGRAM_BUCKETS], gathered[HISTOGRAM_BUCKETS];
        bool some_calls_missed;
    } buckets[G_N_ELEMENTS(spreads)];
};

static bool is_counter(const struct row *row)
{
    return !strcmp(row->metric.type, "counter");
}

struct job_series *job_series__new(const struct identity *identity)
{
    struct job_series *job = g_new0(struct job_series, 1);
    const struct passwd *user = getpwuid(identity->uid);
    g_autofree char *number = g_strdup_printf("%u", identity->uid);
    g_autofree char *digest =
        g_compute_checksum_for_string(G_CHECKSUM_SHA256, identity->job_key, -1);
    g_autofree char *id = exposition__with_label("", "job_id", identity->job_id);
    g_autofree char *launch = g_strdup_printf("%s,launch=\"%.*s\"", id, LAUNCH_DIGITS, digest);

    job->identity = *identity;
    job->labels = exposition__with_label(launch, "user", user ? user->pw_name : number);
    job->functions = g_ptr_array_new();
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        job->cells[i] = g_array_new(FALSE, FALSE, sizeof(struct cell));
    return job;
}

void job_series__free(struct job_series *job)
{
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        g_array_unref(job->cells[i]);
    g_ptr_array_unref(job->functions);
    g_free(job->labels);
    g_free(job);
}

bool job_series__is_for(const struct job_series *job, const char *job_key, uid_t owner)
{
    return job->identity.job_key == job_key && job->identity.uid == owner;
}

void job_series__begin(struct job_series *job)
{
    job->ranks = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        for (guint j = 0; j < job->cells[i]->len; j++) {
            struct cell *cell = &g_array_index(job->cells[i], struct cell, j);

            *cell = (struct cell){.object = cell->object, .shown = cell->shown};
        }
    }
    for (size_t i = 0; i < G_N_ELEMENTS(spreads); i++)
        memset(job->buckets[i].gathered, 0, sizeof(job->buckets[i].gathered));
}

static int compare_times(gconstpointer left, gconstpointer right)
{
    const struct figures *a = &((const struct call *)left)->figures;
    const struct figures *b = &((const struct call *)right)->figures;
    u64 a_ns = a->time_ns + a->sampled_ns, b_ns = b->time_ns + b->sampled_ns;

    return (a_ns < b_ns) - (a_ns > b_ns);
}

static void label_slowest_functions(struct job_series *job, const struct rank *rank)
{
    g_autoptr(GArray) calls = g_array_copy(rank->calls);

    g_array_sort(calls, compare_times);
    for (guint i = 0; i < calls->len && job->functions->len < MAX_FUNCTION_LABELS; i++) {
        const char *name = g_array_index(calls, struct call, i).name;

        if (!g_ptr_array_find(job->functions, name, NULL))
            g_ptr_array_add(job->functions, (char *)name);
    }
}

static struct cell *cell_for(GArray *cells, const char *object)
{
    guint index = 0;

    while (index < cells->len && g_array_index(cells, struct cell, index).object != object)
        index++;
    if (index == cells->len)
        g_array_append_vals(cells, &(struct cell){.object = object}, 1);
    return &g_array_index(cells, struct cell, index);
}

static void fold(struct cell *cell, enum folding folding, double value)
{
    if (folding == FOLD_SUM)
        cell->gathered += value;
    else if (!cell->ranks || (folding == FOLD_LEAST) == (value < cell->gathered))
        cell->gathered = value;
    cell->ranks++;
}

static void gather_row(struct job_series *job, size_t index, struct subject *rank)
{
    const struct row *row = &rows[index];
    g_autofree char *name = g_strconcat(OWN_FRAMEWORK "_", row->variable, NULL);
    const struct pvar *variable = registry__find(subject__registry(rank), name, NULL);
    g_autoptr(GArray) values = pvar__read(variable, NULL, NULL);

    for (guint i = 0; values && i < values->len; i++) {
        struct pvar_value value = g_array_index(values, struct pvar_value, i);
        bool is_other = variable->bind == MPITRACE_PVAR_BIND_FUNCTION &&
                        !g_ptr_array_find(job->functions, value.label, NULL);
        struct cell *cell = cell_for(
            job->cells[index], is_other ? g_intern_static_string(OTHER_FUNCTIONS) : value.label);

        if (value.quality == QUALITY_UNKNOWN) {
            cell->has_unknown = true;
            continue;
        }
        cell->quality = MAX(cell->quality, value.quality);
        fold(cell, row->folding,
             variable->type == MPITRACE_PVAR_DOUBLE ? value.real : (double)value.whole);
    }
}

void job_series__add(struct job_series *job, struct subject *rank)
{
    const struct rank *figures = subject__rank(rank);

    /* It has MPI loaded, but has not begun it. */
    if (!figures->wall_ns && !figures->calls->len)
        return;
    job->ranks++;
    label_slowest_functions(job, figures);
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        gather_row(job, i, rank);
    for (guint i = 0; i < figures->calls->len; i++) {
        const struct call *call = &g_array_index(figures->calls, struct call, i);

        for (size_t j = 0; j < G_N_ELEMENTS(spreads); j++) {
            bool needs_clock = spreads[j].offset == offsetof(struct call, latency_ns);

            job->buckets[j].some_calls_missed |=
                call->figures.partial || (needs_clock && call->figures.sampled_ns);
            histogram__add_to(G_STRUCT_MEMBER(struct histogram *, call, spreads[j].offset),
                              job->buckets[j].gathered);
        }
    }
}

/* A sum loses the ranks that have exited, and Prometheus would take the fall for a restart. */
void job_series__end(struct job_series *job, bool is_running)
{
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        if (!is_running && !is_counter(&rows[i]))
            g_array_set_size(job->cells[i], 0);
        for (guint j = 0; j < job->cells[i]->len; j++) {
            struct cell *cell = &g_array_index(job->cells[i], struct cell, j);
            bool fell = is_counter(&rows[i]) && cell->gathered < cell->shown;

            if (fell || cell->has_unknown)
                cell->quality = MAX(cell->quality, QUALITY_LOWER_BOUND);
            cell->ranks += fell;
            cell->shown = fell ? cell->shown : cell->gathered;
        }
    }
    for (size_t i = 0; i < G_N_ELEMENTS(spreads); i++) {
        for (unsigned j = 0; j < HISTOGRAM_BUCKETS; j++)
            job->buckets[i].shown[j] = MAX(job->buckets[i].shown[j], job->buckets[i].gathered[j]);
    }
    job->ranks *= is_running;
}

static void mark_inexact(struct exposition *page, const struct metric *metric, const char *labels,
                         enum quality quality)
{
    g_autofree char *all = g_strdup_printf("%s,metric=\"mpitrace_%s\",quality=\"%s\"", labels,
                                           metric->name, pvar__quality_name(quality));

    exposition__add(page, &inexact_metric, "", all, 1);
}

static void write_cell(const struct job_series *job, const struct row *row, const struct cell *cell,
                       struct exposition *page)
{
    g_autofree char *labels = row->label
                                  ? exposition__with_label(job->labels, row->label, cell->object)
                                  : g_strdup(job->labels);

    if (!cell->ranks)
        return;
    exposition__add(page, &row->metric, "", labels, cell->shown / row->per_unit);
    if (cell->quality != QUALITY_EXACT)
        mark_inexact(page, &row->metric, labels, cell->quality);
}

/* There is no _sum, since the totals also hold calls that have not returned. */
static void write_spread(const struct job_series *job, size_t index, struct exposition *page)
{
    const struct spread *spread = &spreads[index];
    g_autofree char *unbounded = exposition__with_label(job->labels, "le", "+Inf");
    u64 count = 0;

    for (unsigned bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++) {
        count += job->buckets[index].shown[bucket];
        if (bucket < spread->first_bucket || bucket > spread->last_bucket || bucket % BUCKET_STEP)
            continue;

        double bound = (double)(histogram__bucket_start(bucket + 1) - 1) / spread->per_unit;
        g_autofree char *labels = g_strdup_printf("%s,le=\"%.12g\"", job->labels, bound);

        exposition__add(page, &spread->metric, "_bucket", labels, (double)count);
    }
    exposition__add(page, &spread->metric, "_bucket", unbounded, (double)count);
    exposition__add(page, &spread->metric, "_count", job->labels, (double)count);
    if (job->buckets[index].some_calls_missed)
        mark_inexact(page, &spread->metric, job->labels, QUALITY_LOWER_BOUND);
}

void job_series__write(const struct job_series *job, struct exposition *page)
{
    g_autofree char *info = exposition__with_label(job->labels, "program", job->identity.program);

    if (!job->functions->len && !job->ranks)
        return;
    exposition__add(page, &info_metric, "", info, 1);
    exposition__add(page, &ranks_metric, "", job->labels, job->ranks);
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        for (guint j = 0; j < job->cells[i]->len; j++)
            write_cell(job, &rows[i], &g_array_index(job->cells[i], struct cell, j), page);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(spreads); i++)
        write_spread(job, i, page);
}
