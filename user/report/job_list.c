#include "report/job_list.h"

#include "base/clock.h"
#include "base/emit.h"
#include "report/phrases.h"
#include "report/table.h"

static double mpi_share(const struct past_job *job)
{
    return (double)MIN(job->mpi_ns, job->own_ns) / (double)job->own_ns;
}

static void add_row(struct table *table, const struct past_job *job)
{
    const struct record *record = job->record;
    g_autoptr(GDateTime) start =
        g_date_time_new_from_unix_local((gint64)(job->start_unix_ns / SECOND_NS));
    g_autofree char *started = g_date_time_format(start, "%F %R");

    table__add(table, phrase__or_unknown(record->job_id));
    table__add(table, phrase__or_unknown(record->user));
    table__add(table, job->start_unix_ns ? started : "n/a");
    table__add(table, job->start_unix_ns ? units__time(job->end_unix_ns - job->start_unix_ns).text
                                         : "n/a");
    if (record->size == record->ranks->len)
        table__addf(table, "%u", record->size);
    else
        table__addf(table, "%u/%s", record->ranks->len,
                    phrase__rank(record->size ? (s32)record->size : RANK_UNKNOWN).text);
    table__addf(table, "%u", job->nodes);
    table__addf(table, "%s%s", job->estimated ? "~" : "", units__percent(mpi_share(job)).text);
    table__add(table, job->complete ? "complete" : "incomplete");
    table__add(table, phrase__or_unknown(record->command));
}

void job_list__write_text(FILE *stream, const GPtrArray *jobs)
{
    g_autoptr(table_t) table =
        table__new("=Job|<User|=Started|Wall|Ranks|Nodes|In MPI|=Status|<Command");
    g_autoptr(GString) text = g_string_new(NULL);

    for (guint i = 0; i < jobs->len; i++)
        add_row(table, jobs->pdata[i]);
    if (jobs->len)
        table__print(table, &(struct page){.text = text});
    fputs(text->str, stream);
}

static void emit_job(GString *json, const struct past_job *job)
{
    const struct record *record = job->record;

    emit__open(json, NULL, '{');
    emit__string(json, "id", record->job_id);
    emit__string(json, "key", record->job_key);
    emit__string(json, "user", record->user);
    emit__string(json, "command", record->command);
    emit__u64_or_null(json, "start_unix_ns", job->start_unix_ns, job->start_unix_ns);
    emit__u64_or_null(json, "end_unix_ns", job->end_unix_ns, job->start_unix_ns);
    emit__u64_or_null(json, "size", record->size, record->size);
    emit__u64(json, "ranks_seen", record->ranks->len);
    emit__u64(json, "nodes_seen", job->nodes);
    emit__bool(json, "complete", job->complete);
    emit__double(json, "mpi_share", mpi_share(job));
    emit__bool(json, "estimated", job->estimated);
    emit__open(json, "files", '[');
    for (guint i = 0; i < job->paths->len; i++)
        emit__string(json, NULL, job->paths->pdata[i]);
    emit__close(json, ']');
    emit__close(json, '}');
}

void job_list__write_json(FILE *stream, const GPtrArray *jobs)
{
    g_autoptr(GString) json = g_string_new(NULL);

    emit__open(json, NULL, '[');
    for (guint i = 0; i < jobs->len; i++)
        emit_job(json, jobs->pdata[i]);
    emit__close(json, ']');
    fprintf(stream, "%s\n", json->str);
}
