#include "cli/delivery.h"

#include <string.h>
#include <unistd.h>

#include "base/invoker.h"
#include "base/log.h"
#include "cli/ipm_delivery.h"
#include "report/suppress.h"

#define SUFFIX ".mpitrace"
#define MAX_NAME_PART 64
#define MAX_SUMMARIES 20 /* so that a script of many jobs does not fill the tracer's memory */

struct ended_job {
    struct record *record;
    char *path; /* NULL if it could not be saved */
};

struct delivery {
    const struct trace_request *request;
    struct suppressions *suppressions;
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
    g_autofree char *any_default = g_strdup_printf("job.%d" SUFFIX, getpid());
    bool ready;

    delivery->request = request;
    delivery->suppressions = suppress__new();
    delivery->ended = g_array_new(FALSE, FALSE, sizeof(struct ended_job));
    g_array_set_clear_func(delivery->ended, clear_ended_job);
    invoker__enter_files();
    ready = record__check_writable(request->output_path ?: any_default, error) &&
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
    suppress__free(delivery->suppressions);
    g_array_unref(delivery->ended);
    g_free(delivery);
}

static char *name_part(const char *text)
{
    char *part = g_strndup(text && *text ? text : "job", MAX_NAME_PART);

    g_strcanon(part, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-", '_');
    if (strchr(".-", part[0]))
        part[0] = '_';
    return part;
}

/* The record's path with a label before the suffix. Only the name given with -o is ever reused. */
static char *choose_path(const struct delivery *delivery, const struct record *record,
                         const char *label)
{
    const char *given = delivery->request->output_path;
    g_autofree char *program = name_part(((const struct rank *)record->ranks->pdata[0])->program);
    g_autofree char *job = name_part(record->job_id);
    g_autofree char *stem = given ? g_strdup(given) : g_strdup_printf("%s.%s" SUFFIX, program, job);
    const char *suffix = g_str_has_suffix(stem, SUFFIX) ? SUFFIX : "";
    char *path;

    if (given && (!*label || !strcmp(given, "/dev/null")))
        return g_steal_pointer(&stem);
    stem[strlen(stem) - strlen(suffix)] = '\0';
    path = g_strconcat(stem, label, suffix, NULL);
    for (unsigned copy = 2; g_file_test(path, G_FILE_TEST_EXISTS); copy++) {
        g_free(path);
        path = g_strdup_printf("%s%s-%u%s", stem, label, copy, suffix);
    }
    return path;
}

/* Returns the path, or NULL after reporting the failure. */
static char *save(struct delivery *delivery, const struct record *record, const char *label)
{
    g_autoptr(GError) error = NULL;
    char *path;

    invoker__enter_files();
    path = choose_path(delivery, record, label);
    if (!record__save(record, path, &error)) {
        log__error("%s", error->message);
        g_clear_pointer(&path, g_free);
    }
    invoker__leave_files();
    return path;
}

static void on_job_ended(struct record *record, void *context)
{
    struct delivery *delivery = context;
    unsigned number = ++delivery->outcome.jobs;
    g_autofree char *label = number > 1 && delivery->request->output_path
                                 ? g_strdup_printf(".%u", number)
                                 : g_strdup("");
    struct ended_job job = {.record = record};

    suppress__apply(delivery->suppressions, record);
    delivery->outcome.found_errors |= report__has_errors(record);
    invoker__enter_files();
    ipm_delivery__send(delivery->request, record, number);
    invoker__leave_files();
    job.path = save(delivery, record, label);
    delivery->outcome.failed |= !job.path;
    if (delivery->ended->len < MAX_SUMMARIES)
        g_array_append_val(delivery->ended, job);
    else
        clear_ended_job(&job);
}

static void on_snapshot(struct record *record, void *context)
{
    struct delivery *delivery = context;
    g_autofree char *label = g_strdup_printf(".snapshot%u", ++delivery->snapshots);
    g_autofree char *path = NULL;

    suppress__apply(delivery->suppressions, record);
    path = save(delivery, record, label);
    if (record->leaks_listed && delivery->request->detail != REPORT_NONE)
        report__write_text(stderr, record, REPORT_TERSE);
    if (path)
        log__info("snapshot saved as %s", path);
    record__free(record);
}

struct session_client delivery__client(struct delivery *delivery)
{
    return (struct session_client){on_job_ended, on_snapshot, delivery, NULL};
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
    return delivery->outcome;
}
