/* A job on one line of key=value pairs, as sent to syslog. */
#include <math.h>

#include "base/clock.h"
#include "base/json_writer.h"
#include "report/analysis/efficiency.h"
#include "report/analysis/summary.h"
#include "report/layout/formats.h"

/* Many relays cut a message at 2 KiB, so the figures come first and each text is short. */
#define MAX_TEXT_BYTES 48

static void print_figure(FILE *stream, const char *key, double value, int decimals)
{
    if (isfinite(value))
        fprintf(stream, " %s=%.*f", key, decimals, value);
    else
        fprintf(stream, " %s=n/a", key);
}

/* Quoted as in JSON, so that a job cannot forge a field or a line. */
static void print_text(FILE *stream, const char *key, const char *text, size_t most_bytes)
{
    g_autofree char *start = g_strndup(text, most_bytes);
    g_autoptr(GString) quoted = g_string_new(NULL);

    json__string(quoted, NULL, start);
    fprintf(stream, " %s=%s", key, start ? quoted->str : "n/a");
}

void format__line(FILE *stream, const struct summary *summary,
                  enum report_detail detail G_GNUC_UNUSED)
{
    const struct record *record = summary->record;
    const struct spread *memory = &summary->memory_bytes;
    struct efficiency efficiency = efficiency__of(summary);
    const char *top_call = NULL;
    u64 calls = 0;

    FOR_EACH (const struct call_summary, function, groups__items(summary->functions)) {
        calls = capped_sum(calls, function->figures.count);
        if (!top_call && function->name && !strstr(function->name, "Init") &&
            !strstr(function->name, "inalize"))
            top_call = function->name;
    }
    fprintf(stream, "ranks=%u hosts=%u complete=%s estimated=%s calls=%llu", record->ranks->len,
            summary->hosts, summary->complete ? "yes" : "no", summary->estimated ? "yes" : "no",
            calls);
    if (record->window.is_set) {
        print_figure(stream, "window_from_s", (double)record->window.from_ns / SECOND_NS, 3);
        print_figure(stream, "window_to_s", (double)record->window.to_ns / SECOND_NS, 3);
    }
    print_figure(stream, "size", record->size ?: NAN, 0);
    print_figure(stream, "wall_s", (double)summary->wall_ns.max / SECOND_NS, 3);
    print_figure(stream, "mpi_share", summary__share(summary, summary->mpi_ns.total), 3);
    print_figure(stream, "load_balance", efficiency.load_balance, 3);
    print_figure(stream, "memory_bytes", memory->ranks ? memory->total : NAN, 0);
    print_text(stream, "top_call", top_call, MAX_TEXT_BYTES);
    print_text(stream, "job", record->job_id, MAX_TEXT_BYTES);
    print_text(stream, "user", record->user, MAX_TEXT_BYTES);
    print_text(stream, "command", record->command, (size_t)3 * MAX_TEXT_BYTES);
    fputc('\n', stream);
}
