/* A timeline for Perfetto, in the Trace Event Format. */
#include "base/json_writer.h"
#include "base/log.h"
#include "record/trace_file.h"
#include "report/analysis/summary.h"
#include "report/analysis/traces.h"
#include "report/layout/formats.h"
#include "report/perfetto/perfetto.h"
#include "report/timeline/arrows.h"
#include "report/timeline/tracks.h"

struct earliest {
    u64 offset_ns, unix_ns;
};

static void note_start(const struct trace_event *event, const char *name G_GNUC_UNUSED,
                       void *context)
{
    struct earliest *earliest = context;

    earliest->unix_ns = MIN(earliest->unix_ns, event->start_ns + earliest->offset_ns);
}

/* The format has no negative times, and a trace begins before its ranks' wall time does. */
static u64 find_origin(const struct record *record, const GPtrArray *files)
{
    struct earliest earliest = {.unix_ns = G_MAXUINT64};

    FOR_EACH (const struct rank, rank, record->ranks)
        earliest.unix_ns = MIN(earliest.unix_ns, rank->start_unix_ns ?: G_MAXUINT64);
    for (guint i = 0; i < files->len; i++) {
        earliest.offset_ns = ((struct rank_trace *)files->pdata[i])->clock_offset_ns;
        trace_file__read(files->pdata[i], note_start, &earliest, NULL);
    }
    return earliest.unix_ns == G_MAXUINT64 ? 0 : earliest.unix_ns;
}

static void write_arrow(const struct message_end *send, const struct message_end *receive,
                        void *context)
{
    struct perfetto *out = context;
    u64 id = ++out->last_id;

    perfetto__begin(out, &(struct perfetto_event){'s', "arrow", "message", send->track, send->tid,
                                                  send->unix_ns, 0, id});
    perfetto__end(out);
    perfetto__begin(out, &(struct perfetto_event){'f', "arrow", "message", receive->track,
                                                  receive->tid, receive->unix_ns, 0, id});
    perfetto__end(out);
}

static void write_metadata(struct perfetto *out, const struct summary *summary, u64 unpaired)
{
    GString *json = g_string_assign(out->json, "\n]");
    const GPtrArray *losses = groups__items(summary->losses);

    json__string(json, "displayTimeUnit", "ns");
    json__open(json, "metadata", '{');
    json__string(json, "job", out->record->job_id);
    json__string(json, "command", out->record->command);
    json__bool(json, "complete", summary->complete);
    json__u64_or_null(json, "origin_unix_ns", out->origin_unix_ns, out->origin_unix_ns);
    json__u64(json, "unpaired_message_ends", unpaired);
    json__open(json, "lost", '{');
    for (guint i = 0; i < losses->len; i++) {
        json__key(json, ((struct loss *)losses->pdata[i])->kind);
        json__u64(json, NULL, ((struct loss *)losses->pdata[i])->count);
    }
    fprintf(out->stream, "%s}}}\n", json->str);
}

void format__perfetto(FILE *stream, const struct summary *summary,
                      enum report_detail detail G_GNUC_UNUSED)
{
    const struct record *record = summary->record;
    g_autoptr(GPtrArray) files = tracks__present_files(record);
    g_autoptr(GString) json = g_string_new(NULL);
    g_autoptr(GHashTable) sites = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    struct perfetto out = {stream, json, record, find_origin(record, files), 0, 0, sites};
    struct arrows *arrows = arrows__new();

    if (!tracks__are_named(record))
        log__info("this record has no trace, so the timeline has no calls; record with --trace");
    fputs("{\"traceEvents\":[", stream);
    for (guint i = 0; i < record->ranks->len; i++) {
        const struct rank *rank = record->ranks->pdata[i];

        perfetto__overview(&out, rank, i + 1, traces__is_present(&rank->timeline));
    }
    for (guint i = 0; i < files->len; i++)
        perfetto__trace(&out, files->pdata[i], arrows);
    write_metadata(&out, summary, arrows__visit(arrows, write_arrow, &out));
    arrows__free(arrows);
}
