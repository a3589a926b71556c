/* Written a rank at a time, so that memory does not grow with the size of the report. */
#include <math.h>

#include "base/json_writer.h"
#include "record/schema.h"
#include "record/unreceived.h"
#include "report/analysis/buffer_coverage.h"
#include "report/analysis/missing_lines.h"
#include "report/analysis/traces.h"
#include "report/json/members.h"
#include "report/json/verdict.h"
#include "report/layout/finding_text.h"
#include "report/layout/formats.h"

#define SCHEMA_VERSION 1

static void write_missing_nodes(GString *json, const struct record *record)
{
    g_autoptr(GPtrArray) names = record__missing_nodes(record);
    s64 count = record__count_missing_nodes(record);

    json__u64_or_null(json, "missing_node_count", count, count >= 0);
    if (!names && count)
        json__null(json, "missing_nodes");
    else
        json__strings(json, "missing_nodes", names);
}

static void write_job(GString *json, const struct summary *summary)
{
    const struct record *record = summary->record;

    json__open(json, "job", '{');
    json__string(json, "id", record->job_id);
    json__string(json, "key", record->job_key);
    json__string(json, "command", record->command);
    json__string(json, "user", record->user);
    json__u64_or_null(json, "size", record->size, record->size > 0);
    json__bool(json, "serial", record->serial);
    json_epochs__window(json, &record->window);
    json__bool(json, "complete", summary->complete);
    json_parts__ranks(json, "missing_ranks", summary->missing_ranks);
    write_missing_nodes(json, record);
    json__u64_or_null(json, "wall_ns", summary->wall_ns.max, record->ranks->len > 0);
    json__double(json, "mpi_share", summary__share(summary, summary->mpi_ns.total));
    json__double(json, "tracing_share", summary->tracing_ns.total / summary->wall_ns.total);
    json__double(json, "imbalance", summary__imbalance(summary));
    json__bool(json, "estimated", summary->estimated);
    json__string(json, "library", record->library);
    json__string(json, "library_path", record->library_path);
    json__string(json, "tracer_version", record->tracer_version);
    json__close(json, '}');
}

static void write_ranks(GString *json, const struct record *record, FILE *stream)
{
    const GPtrArray *ranks = record->ranks;
    g_autoptr(groups_t) scratch = groups__new(sizeof(struct site));

    json__open(json, "ranks", '[');
    for (guint i = 0; i < ranks->len && !ferror(stream); i++) {
        g_string_append(json, i ? ",\n" : "\n");
        if (record->window.is_set)
            json_rank__in_window(json, ranks->pdata[i]);
        else
            json_rank__write(json, ranks->pdata[i], scratch);
        json_parts__drain(json, stream);
    }
    json__close(json, ']');
}

static void write_leak(GString *json, const struct leak_summary *sum)
{
    json__open(json, NULL, '{');
    json__string(json, "kind", sum->leak.kind);
    json__string(json, "call", sum->leak.call);
    json__u64(json, "count", sum->leak.count);
    json_parts__place(json, sum->leak.stack);
    json__u64(json, "made", sum->leak.made);
    json__u64(json, "bytes", sum->leak.bytes);
    json__bool(json, "proven", sum->proven);
    json__bool(json, "uncertain", sum->leak.uncertain);
    json__double(json, "growth_per_s", sum->growth_per_s);
    json_parts__ranks(json, "ranks", sum->ranks);
    json__close(json, '}');
}

static void write_finding(GString *json, const struct finding_summary *sum)
{
    const struct finding *finding = &sum->finding;

    json__open(json, NULL, '{');
    json__string(json, "kind", finding->kind);
    json__string(json, "severity", finding->is_error ? "error" : "note");
    json__string(json, "message", finding_text__finding(finding->kind));
    json__string(json, "call", finding->call);
    json__u64(json, "count", finding->count);
    json__string(json, "detail", finding->detail);
    json_parts__place(json, finding->stack);
    if (json__open_or_null(json, "origin", finding->origin_call || finding->origin_stack)) {
        json__string(json, "call", finding->origin_call);
        json_parts__place(json, finding->origin_stack);
        json__close(json, '}');
    }
    json_parts__ranks(json, "ranks", sum->ranks);
    json__close(json, '}');
}

static void write_problems(GString *json, const struct summary *summary)
{
    const GPtrArray *leaks = groups__items(summary->leaks);
    const GPtrArray *findings = groups__items(summary->findings);

    json__open(json, "leaks", '[');
    for (guint i = 0; i < leaks->len; i++)
        write_leak(json, leaks->pdata[i]);
    json__close(json, ']');
    json__bool(json, "leaks_listed", summary->record->leaks_listed);
    json__bool(json, "leaks_partial", summary__has_lost(summary, "handles"));
    json__string(json, "messages_unchecked", unreceived__obstacle(summary->record));

    json__open(json, "findings", '[');
    for (guint i = 0; i < findings->len; i++)
        write_finding(json, findings->pdata[i]);
    json__close(json, ']');

    json__open(json, "suppressed", '{');
    json__u64(json, "leaks", summary->record->suppressed_leaks);
    json__u64(json, "findings", summary->record->suppressed_findings);
    json__close(json, '}');
}

static void write_losses(GString *json, const GPtrArray *losses)
{
    json__open(json, "lost", '{');
    FOR_EACH (const struct loss, loss, losses) {
        json__key(json, loss->kind);
        json__u64(json, NULL, loss->count);
    }
    json__close(json, '}');
}

static void write_missing_lines(GString *json, const struct record *record)
{
    g_autoptr(GPtrArray) builds = missing_lines__find(record);

    json__open(json, "missing_lines", '[');
    FOR_EACH (const struct build, build, builds) {
        g_autofree char *path = build->is_stripped ? build__debug_path(build) : NULL;

        json__open(json, NULL, '{');
        json__string(json, "module", build->module);
        json__string(json, "build_id", build__id(build));
        json__string(json, "debug_file", path);
        json__close(json, '}');
    }
    json__close(json, ']');
}

static void write_overhead(GString *json, const struct summary *summary)
{
    const struct record *record = summary->record;

    if (!json__open_or_null(json, "overhead", !record->window.is_set))
        return;
    json__string(json, "mode", record->mode);
    json__double(json, "budget_percent",
                 g_strcmp0(record->mode, "budget") ? NAN : record->budget_percent);
    json__u64_or_null(json, "probe_cost_ns", record->probe_cost_ns, record->probe_cost_ns > 0);
    json_parts__overhead(json, &summary->overhead);
    json__double(json, "share", summary__share(summary, (double)summary->overhead.cost_ns));
    json__close(json, '}');
}

static void write_traces(GString *json, const struct record *record)
{
    g_autoptr(GPtrArray) files = traces__files(record);

    if (!json__open_or_null(json, "trace", files->len))
        return;
    json__u64(json, "events", traces__count_events(record));
    json__open(json, "files", '[');
    for (guint i = 0; i < files->len; i++)
        json__string(json, NULL, ((struct rank_trace *)files->pdata[i])->file);
    json__close(json, ']');
    json__close(json, '}');
}

static void write_buffers(GString *json, const struct record *record)
{
    struct coverage_total total = buffer_coverage__total(record);
    const struct buffer_coverage *sum = &total.sum;

    if (!json__open_or_null(json, "buffers", total.ranks))
        return;
    json__u64(json, "ranks", total.ranks);
    FOR_EACH_FIELD (field, &buffer_coverage_schema)
        if (field->type == FIELD_U64)
            json__u64(json, field->name, *(u64 *)field__in(field, sum));
    json__double(json, "watched_buffer_share", (double)sum->watched_buffers / (double)sum->buffers);
    json__double(json, "watched_byte_share", (double)sum->watched_bytes / (double)sum->bytes);
    json__string(json, "watchpoint_problem", sum->watchpoint_problem);
    json__close(json, '}');
}

void format__json(FILE *stream, const struct summary *summary,
                  enum report_detail detail G_GNUC_UNUSED)
{
    g_autoptr(GString) json = g_string_new(NULL);

    json__open(json, NULL, '{');
    json__u64(json, "schema", SCHEMA_VERSION);
    write_job(json, summary);
    json_advice__write(json, summary);
    write_ranks(json, summary->record, stream);
    json_analysis__write(json, summary);
    json_epochs__nodes(json, summary->record);
    json_profile__write(json, summary, stream);
    json_files__write(json, summary);
    write_problems(json, summary);
    json_verdict__write(json, summary->record);
    write_buffers(json, summary->record);
    write_traces(json, summary->record);
    write_losses(json, groups__items(summary->losses));
    write_missing_lines(json, summary->record);
    json__strings(json, "notes", summary->record->notes);
    json__strings(json, "unprobed", summary->record->unprobed);
    write_overhead(json, summary);
    json__close(json, '}');
    fprintf(stream, "%s\n", json->str);
}
