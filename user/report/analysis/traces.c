#include "report/analysis/traces.h"

#include <errno.h>
#include <unistd.h>

#include "base/log.h"
#include "record/trace_file.h"

GPtrArray *traces__files(const struct record *record)
{
    g_autoptr(GHashTable) ids = g_hash_table_new(NULL, NULL);
    GPtrArray *files = g_ptr_array_new();

    FOR_EACH (struct rank, rank, record->ranks) {
        struct rank_trace *timeline = &rank->timeline;

        if (timeline->file && g_hash_table_add(ids, (gpointer)timeline->id))
            g_ptr_array_add(files, timeline);
    }
    return files;
}

bool traces__is_present(const struct rank_trace *timeline)
{
    g_autofree char *path = timeline->file ? trace_file__path(timeline) : NULL;

    return path && (!access(path, F_OK) || errno != ENOENT);
}

bool traces__check(const struct record *record, GError **error)
{
    g_autoptr(GPtrArray) files = traces__files(record);

    for (guint i = 0; i < files->len; i++) {
        if (traces__is_present(files->pdata[i]) &&
            !trace_file__read(files->pdata[i], NULL, NULL, error))
            return false;
    }
    return true;
}

bool traces__check_spared(const char *path, GError **error)
{
    return !trace_file__is_one(path) ||
           fail(error, "cannot write %s: it is a trace; give the report another name", path);
}

u64 traces__count_events(const struct record *record)
{
    u64 events = 0;

    FOR_EACH (struct rank, rank, record->ranks)
        events = capped_sum(events, rank->timeline.events);
    return events;
}
