/*
 * IPM's XML log. Its own reader, ipm_parse, matches lines with patterns, so the line breaks, the
 * order of attributes and even the spaces matter here:
 *
 * - One element to a line, with no indentation, and attributes in IPM's order and spacing.
 * - Regions are never nested, are in one order for all ranks, and name each function once.
 * - Wall and MPI times are above 0.
 * - Names and labels hold only letters, digits and "_.-". The command line is escaped.
 */
#include <math.h>

#include "base/clock.h"
#include "base/text.h"
#include "report/ipm/hash.h"
#include "report/ipm/view.h"
#include "report/layout/formats.h"

#define MAX_WORD_BYTES 128

struct ipm_log {
    FILE *stream;
    const struct summary *summary;
    GPtrArray *region_names, *labels;
    char *command;
    u64 start_ns, end_ns;
};

struct word {
    char text[MAX_WORD_BYTES + 1];
};

/* ipm_parse hands names to a shell, unquoted. */
static struct word word(const char *text)
{
    struct word safe;

    g_strlcpy(safe.text, text && *text ? text : "unknown", sizeof(safe.text));
    g_strcanon(safe.text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-", '_');
    if (safe.text[0] == '.' || safe.text[0] == '-')
        safe.text[0] = '_';
    return safe;
}

/* Plain ASCII on one line. */
static char *escape(const char *text)
{
    g_autofree char *printable = text__printable(text ?: "");
    GString *xml = g_string_new(NULL);

    for (const char *at = printable; *at; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);

        if (character == 0xfffe || character == 0xffff)
            character = 0xfffd;
        if (character > '~' || strchr("<>&\"'", (int)character))
            g_string_append_printf(xml, "&#%u;", character);
        else
            g_string_append_c(xml, (char)character);
    }
    return g_string_free(xml, FALSE);
}

/* Names that differ only in unsafe characters must stay apart. */
static GPtrArray *label_regions(const GPtrArray *names)
{
    g_autoptr(GHashTable) taken = g_hash_table_new(g_str_hash, g_str_equal);
    GPtrArray *labels = g_ptr_array_new_with_free_func(g_free);

    for (guint i = 0; i < names->len; i++) {
        GString *label = g_string_new(word(names->pdata[i]).text);

        while (g_hash_table_contains(taken, label->str))
            g_string_append_printf(label, "-%u", i);
        g_hash_table_add(taken, label->str);
        g_ptr_array_add(labels, g_string_free(label, FALSE));
    }
    return labels;
}

/* ipm_parse divides by both of these, so no time at all is written as next to none. */
static double wall_seconds(u64 ns)
{
    return ns ? ipm_view__seconds((double)ns) : 1e-9;
}

static double mpi_seconds(u64 ns)
{
    return ns ? ipm_view__seconds((double)ns) : 1e-15;
}

static struct word stamp(u64 unix_ns)
{
    struct word text;

    g_snprintf(text.text, sizeof(text.text), "%llu.%06llu", unix_ns / SECOND_NS,
               unix_ns % SECOND_NS / 1000);
    return text;
}

static void write_call_table(const struct ipm_log *log)
{
    const GPtrArray *functions = groups__items(log->summary->functions);

    fprintf(log->stream,
            "<calltable nsections=\"1\" >\n<section module=\"MPI\" nentries=\"%u\" >\n",
            functions->len);
    for (guint i = 0; i < functions->len; i++)
        fprintf(log->stream, "<entry name=\"%s\" />\n",
                word(((const struct call_summary *)functions->pdata[i])->name).text);
    fputs("</section>\n</calltable>\n", log->stream);
}

static void write_identity(const struct ipm_log *log, const struct rank *rank)
{
    const struct record *record = log->summary->record;
    u32 size = record->size ?: record->ranks->len;

    fprintf(log->stream,
            "<task ipm_version=\"" IPM_VERSION "\" cookie=\"nocookie\" mpi_rank=\"%d\" "
            "mpi_size=\"%u\" stamp_init=\"%s\" stamp_final=\"%s\" username=\"%s\" "
            "allocationname=\"unknown\" flags=\"0\" pid=\"%u\"%s >\n",
            record->ranks->len == 1 ? MAX(rank->rank, 0) : rank->rank, size,
            stamp(rank->start_unix_ns).text,
            stamp(capped_sum(rank->start_unix_ns, rank->wall_ns)).text, word(record->user).text,
            rank->pid,
            (rank->saw_init && rank->saw_finalize) || record->serial ? "" : " incomplete=\"1\"");
    fprintf(log->stream,
            "<job nhosts=\"%u\" ntasks=\"%u\" start=\"%llu\" final=\"%llu\" cookie=\"nocookie\" "
            "code=\"unknown\" >%s</job>\n",
            log->summary->hosts, size, log->start_ns / SECOND_NS, log->end_ns / SECOND_NS,
            word(record->job_id).text);
    fprintf(log->stream, "<host mach_name=\"unknown\" mach_info=\"unknown\" >%s</host>\n",
            word(rank->host).text);
}

static void write_modules(FILE *stream, u64 mpi_ns)
{
    fprintf(stream,
            "<modules nmod=\"1\">\n<module name=\"MPI\" time=\"%.6e\" ></module>\n</modules>\n",
            mpi_seconds(mpi_ns));
}

static void write_times(FILE *stream, const struct region *region)
{
    fprintf(stream, "wtime=\"%.6e\" utime=\"%.6e\" stime=\"%.6e\" mtime=\"%.6e\"%s",
            wall_seconds(region->wall_ns), ipm_view__seconds((double)region->user_ns),
            ipm_view__seconds((double)region->system_ns), mpi_seconds(region->mpi_ns),
            region->partial || region->calls_partial || region->mpi_estimated ? " estimated=\"1\""
                                                                              : "");
}

/* Readers need a number in every attribute, so "unknown" lists those whose 0 means nothing. */
static void write_totals(const struct ipm_log *log, const struct rank *rank)
{
    struct region whole = ipm_view__region(rank, log->region_names, IPM_WHOLE_RUN);
    struct rate rate = ipm_view__gflop(&whole);
    double gflop = rate.value;

    fputs("<perf ", log->stream);
    write_times(log->stream, &whole);
    fprintf(log->stream,
            " gflop=\"%.6e\" gbyte=\"%.6e\" omp_num_threads=\"1\" "
            "unknown=\"omp_num_threads%s%s%s\"%s ></perf>\n",
            isfinite(gflop) ? gflop : 0,
            ipm_view__gibibytes((double)rank->resources.peak_memory_bytes),
            isfinite(gflop) ? "" : ",gflop", rank->resources.known ? "" : ",utime,stime",
            rank->resources.peak_memory_bytes ? "" : ",gbyte",
            rate.estimated ? " gflop_is_estimated=\"1\"" : "");
    write_modules(log->stream, whole.mpi_ns);
    fprintf(log->stream, "<switch bytes_tx=\"%llu\" bytes_rx=\"%llu\"%s ></switch>\n",
            rank->network.sent_bytes, rank->network.received_bytes,
            rank->network.known ? "" : " unknown=\"bytes_tx,bytes_rx\"");
    fprintf(log->stream, "<cmdline realpath=\"%s\" md5sum=\"unknown\" >%s</cmdline>\n",
            word(rank->program).text, log->command);
    ipm_view__clear(&whole);
}

static void write_counters(FILE *stream, const struct region *region)
{
    const GArray *counters = region->counters;
    double gflop = ipm_view__gflop(region).value;
    guint available = 0;

    FOR_EACH_ELEMENT (struct counter, counter, counters)
        available += !counter->unavailable;
    if (!available)
        return;
    fprintf(stream, "<hpm api=\"PAPI\" ncounter=\"%u\" eventset=\"0\" gflop=\"%.6e\"%s >\n",
            available, isfinite(gflop) ? gflop : 0, isfinite(gflop) ? "" : " unknown=\"gflop\"");
    FOR_EACH_ELEMENT (struct counter, counter, counters)
        if (!counter->unavailable)
            fprintf(stream, "<counter name=\"%s\" > %llu </counter>%s\n", word(counter->name).text,
                    counter->total,
                    counter->scaled          ? "<!-- estimated -->"
                    : counter->lost_readings ? "<!-- lower bound -->"
                                             : "");
    fputs("</hpm>\n", stream);
}

static void write_region(const struct ipm_log *log, const struct region *region, guint position)
{
    FILE *stream = log->stream;

    fprintf(stream, "<region label=\"%s\" nexits=\"%llu\" ", (char *)log->labels->pdata[position],
            region->entries);
    write_times(stream, region);
    fprintf(stream, " id=\"%u\" >\n", position);
    write_modules(stream, region->mpi_ns);
    write_counters(stream, region);
    FOR_EACH_ELEMENT (struct call, call, region->calls) {
        const struct figures *figures = &call->figures;
        bool lacks_bytes = figures->unsized || (figures->hidden_receives && !figures->bytes_sent);

        if (figures->count || figures__total_ns(figures))
            fprintf(stream,
                    "<func name=\"%s\" count=\"%llu\" bytes=\"%llu\"%s%s%s > %.6e </func>\n",
                    word(call->name).text, figures->count, ipm_hash__bytes(figures),
                    figures__is_estimated(figures) ? " estimated=\"1\"" : "",
                    figures__is_partly_timed(figures) ? " count_is_exact=\"1\"" : "",
                    lacks_bytes ? " bytes_are_lower_bound=\"1\"" : "",
                    ipm_view__seconds((double)figures__total_ns(figures)));
    }
    fputs("</region>\n", stream);
}

static void write_hash(FILE *stream, const GArray *rows)
{
    u64 calls = 0, key = 0;

    FOR_EACH_ELEMENT (struct ipm_hash_row, row, rows)
        calls = capped_sum(calls, row->count);
    fprintf(stream, "<hash nlog=\"%llu\" nkey=\"%u\" apportioned=\"1\" >\n", calls, rows->len);
    FOR_EACH_ELEMENT (struct ipm_hash_row, row, rows)
        fprintf(stream,
                "<hent key=\"%032llX\" call=\"%s\" bytes=\"%llu\" orank=\"%d\" region=\"%u\" "
                "callsite=\"0\" count=\"%llu\" tid=\"0\" >%.6e %.6e %.6e</hent>\n",
                ++key, word(row->call).text, row->bytes, row->peer, row->region, row->count,
                ipm_view__seconds(row->time_ns), ipm_view__seconds((double)row->min_ns),
                ipm_view__seconds((double)row->max_ns));
    fputs("</hash>\n", stream);
}

static void write_task(const struct ipm_log *log, const struct rank *rank, bool with_hash)
{
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(struct ipm_hash_row));

    write_identity(log, rank);
    write_totals(log, rank);
    fprintf(log->stream, "<regions n=\"%u\" >\n", log->labels->len);
    for (guint i = 0; i < log->labels->len; i++) {
        struct region region = ipm_view__region(rank, log->region_names, i);

        write_region(log, &region, i);
        if (with_hash)
            ipm_hash__add_region(rows, rank, &region, i);
        ipm_view__clear(&region);
    }
    fputs("</regions>\n", log->stream);
    if (with_hash)
        write_hash(log->stream, rows);
    fprintf(log->stream,
            "<internal rank=\"%d\" log_i=\"%s\" log_t=\"1e-9\" report_delta=\"-1\" fname=\"\" "
            "logrank=\"0\" unknown=\"log_t\" ></internal>\n</task>\n",
            rank->rank, stamp(log->end_ns).text);
}

void format__ipm_xml(FILE *stream, const struct summary *summary, enum report_detail detail)
{
    const struct record *record = summary->record;
    g_autoptr(GPtrArray) names = ipm_view__region_names(record);
    g_autoptr(GPtrArray) labels = label_regions(names);
    g_autofree char *command = escape(record->command);
    struct ipm_log log = {stream, summary, names, labels, command, 0, 0};

    ipm_view__span(record, &log.start_ns, &log.end_ns);
    fputs("<?xml version=\"1.0\" encoding=\"iso-8859-1\"?>\n<ipm_job_profile>\n", stream);
    if (record->window.is_set)
        fprintf(stream, "<!-- only the window from %.2f s to %.2f s of the run -->\n",
                ipm_view__seconds((double)record->window.from_ns),
                ipm_view__seconds((double)record->window.to_ns));
    write_call_table(&log);
    for (guint i = 0; i < record->ranks->len && !ferror(stream); i++)
        write_task(&log, record->ranks->pdata[i], detail == REPORT_FULL);
    fputs("</ipm_job_profile>\n", stream);
}
