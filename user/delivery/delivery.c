#include "delivery/delivery.h"

#include <string.h>
#include <unistd.h>

#include "base/log.h"
#include "delivery/checkpoints.h"
#include "delivery/destinations.h"
#include "delivery/ipm_delivery.h"
#include "delivery/trace_delivery.h"
#include "os/invoker.h"
#include "report/analysis/figures.h"
#include "report/analysis/suppress.h"

#define MAX_SUMMARIES 20 /* so that a script of many jobs does not fill the tracer's memory */

struct ended_job {
    struct record *record;
    char *path; /* NULL if it could not be saved */
};

struct delivery {
    const struct trace_request *request;
    struct suppressions *suppressions;
    struct destinations destinations;
    struct checkpoints *checkpoints;
    GArray *ended; /* struct ended_job */
    unsigned snapshots;
    struct delivery_outcome outcome;
};

static void clear_ended_job(gpointer data)
{
    struct ended_job *job = data;

    record__free(job->record);
    g_free(job->path);
}

struct delivery *delivery__new(const struct trace_request *request, GError **error)
{
    struct delivery *delivery = g_new0(struct delivery, 1);
    g_autofree char *any_default = g_strdup_printf("job.%d.mpitrace", getpid());
    bool ready;

    delivery->request = request;
    destinations__init(&delivery->destinations, request->output_path);
    delivery->checkpoints = checkpoints__new();
    delivery->suppressions = suppress__new();
    delivery->ended = g_array_new(FALSE, FALSE, sizeof(struct ended_job));
    g_array_set_clear_func(delivery->ended, clear_ended_job);
    invoker__enter_files();
    ready = record__check_writable(request->output_path ?: any_default, error) &&
            trace_delivery__check(&request->capture.trace, error) &&
            ipm_delivery__check(request, error);
    for (guint i = 0; ready && i < request->suppression_paths->len; i++)
        ready = suppress__load(delivery->suppressions, request->suppression_paths->pdata[i], error);
    invoker__leave_files();
    if (!ready)
        g_clear_pointer(&delivery, delivery__free);
    return delivery;
}

void delivery__free(struct delivery *delivery)
{
    checkpoints__free(delivery->checkpoints);
    destinations__clear(&delivery->destinations);
    suppress__free(delivery->suppressions);
    g_array_unref(delivery->ended);
    g_free(delivery);
}

/* Returns whether it was saved, after reporting any failure. */
static bool save(const struct record *record, const char *path)
{
    g_autoptr(GError) error = NULL;

    if (!record__save(record, path, &error))
        log__error("%s", error->message);
    return !error;
}

/* A script that was taken for a serial program may turn out to start MPI jobs. */
static gboolean withdraw_if_serial(gpointer job_key, gpointer value, gpointer context)
{
    const struct destination *destination = value;
    struct delivery *delivery = context;

    (void)job_key;
    if (destination->serial && destination->checkpoint_path) {
        checkpoints__cancel(delivery->checkpoints, destination->checkpoint_path);
        unlink(destination->checkpoint_path);
    }
    if (destination->serial)
        destinations__give_back(&delivery->destinations, destination);
    return destination->serial;
}

static const struct destination *destination_of(struct delivery *delivery,
                                                const struct record *record)
{
    if (!record->serial)
        g_hash_table_foreach_remove(delivery->destinations.by_job, withdraw_if_serial, delivery);
    return destinations__of(&delivery->destinations, record);
}

/* Returns the path, or NULL if it could not be saved, in which case its checkpoint stays. */
static char *save_final(struct delivery *delivery, struct record *record)
{
    const struct destination *destination = destination_of(delivery, record);
    const char *checkpoint_path = destination->checkpoint_path;
    char *path = NULL;

    if (checkpoint_path)
        checkpoints__cancel(delivery->checkpoints, checkpoint_path);
    trace_delivery__name(record, destination->path);
    if (save(record, destination->path))
        path = g_strdup(destination->path);
    delivery->outcome.failed |= !trace_delivery__save(record, path);
    if (path && checkpoint_path && strcmp(checkpoint_path, path) != 0)
        unlink(checkpoint_path);
    g_hash_table_remove(delivery->destinations.by_job, record->job_key);
    return path;
}

static void on_job_ended(struct record *record, void *context)
{
    struct delivery *delivery = context;
    struct ended_job job = {.record = record};
    unsigned number;

    delivery->outcome.jobs++;
    suppress__apply(delivery->suppressions, record);
    delivery->outcome.found_errors |= record__has_errors(record);
    FOR_EACH (struct rank, rank, record->ranks)
        delivery->outcome.died_in_finalize |= rank__died_in_finalize(rank);
    invoker__enter_files();
    number = destination_of(delivery, record)->number;
    ipm_delivery__send(delivery->request, record, number);
    job.path = save_final(delivery, record);
    invoker__leave_files();
    delivery->outcome.failed |= !job.path;
    if (number == 1)
        g_array_prepend_val(delivery->ended, job);
    else if (delivery->ended->len < MAX_SUMMARIES)
        g_array_append_val(delivery->ended, job);
    else
        clear_ended_job(&job);
}

static bool on_checkpoint(struct record *record, void *context)
{
    struct delivery *delivery = context;
    const char *path;

    suppress__apply(delivery->suppressions, record);
    record__add_note(record, "This is a checkpoint: the tracer was still running, or was killed.");
    invoker__enter_files();
    path = destination_of(delivery, record)->checkpoint_path;
    if (path)
        trace_delivery__reveal(record, path);
    invoker__leave_files();
    if (path)
        checkpoints__save(delivery->checkpoints, record, path);
    else
        record__free(record);
    return path != NULL;
}

static void on_snapshot(struct record *record, void *context)
{
    struct delivery *delivery = context;
    g_autofree char *label = g_strdup_printf(".snapshot%u", ++delivery->snapshots);
    g_autofree char *path = NULL;

    suppress__apply(delivery->suppressions, record);
    invoker__enter_files();
    path = destinations__path(&delivery->destinations, record, label);
    if (!save(record, path))
        g_clear_pointer(&path, g_free);
    invoker__leave_files();
    if (record->leaks_listed && delivery->request->detail != REPORT_NONE)
        report__write_text(stderr, record, REPORT_TERSE);
    if (path)
        log__info("snapshot saved as %s", path);
    record__free(record);
}

struct session_client delivery__client(struct delivery *delivery)
{
    return (struct session_client){.job_ended = on_job_ended,
                                   .snapshot_taken = on_snapshot,
                                   .checkpoint_taken = on_checkpoint,
                                   .context = delivery};
}

void delivery__count_wrapper(struct delivery *delivery)
{
    delivery->destinations.wrappers++;
}

struct delivery_outcome delivery__print_summaries(struct delivery *delivery, FILE *stream)
{
    for (guint i = 0; i < delivery->ended->len; i++) {
        const struct ended_job *job = &g_array_index(delivery->ended, struct ended_job, i);

        /* The summary is all that is left of a record that could not be saved, so it is whole. */
        report__write(stream, job->record, delivery->request->ipm.summary_format,
                      job->path ? delivery->request->detail : REPORT_FULL);
        fflush(stream);
        if (job->path && delivery->request->detail != REPORT_NONE)
            log__info("record saved as %s", job->path);
    }
    if (delivery->outcome.jobs > delivery->ended->len && delivery->request->detail != REPORT_NONE)
        log__info("%u more jobs were traced; `mpitrace report` reads their records",
                  delivery->outcome.jobs - delivery->ended->len);
    if (delivery->outcome.jobs)
        suppress__warn_of_unused(delivery->suppressions);
    return delivery->outcome;
}
