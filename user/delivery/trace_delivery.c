#include "delivery/trace_delivery.h"

#include "base/log.h"
#include "base/output.h"
#include "record/trace_file.h"

bool trace_delivery__check(const struct trace_options *options, GError **error)
{
    return !options->settings.on || record__check_writable(options->path, error);
}

void trace_delivery__name(struct record *record, const char *record_path)
{
    g_autofree char *path = g_strconcat(record_path, TRACE_SUFFIX, NULL);
    g_autofree char *file = g_path_get_basename(path), *folder = g_path_get_dirname(path);

    if (!record->open_trace || !strcmp(record_path, "/dev/null"))
        return;
    for (guint i = 0; i < record->ranks->len; i++) {
        struct rank_trace *timeline = &((struct rank *)record->ranks->pdata[i])->timeline;

        timeline->file = g_intern_string(file);
        timeline->folder = g_intern_string(folder);
    }
}

void trace_delivery__reveal(struct record *record, const char *checkpoint_path)
{
    g_autofree char *path = g_strconcat(checkpoint_path, TRACE_SUFFIX, NULL);

    /* A failure costs only this checkpoint's timeline, and the final save reports it. */
    if (record->open_trace && output__reveal_as(record->open_trace, path, NULL))
        trace_delivery__name(record, checkpoint_path);
    record->open_trace = NULL;
}

bool trace_delivery__save(struct record *record, const char *record_path)
{
    struct output *output = g_steal_pointer(&record->open_trace);
    g_autoptr(GError) error = NULL;

    if (!output || !record_path)
        return true;

    g_autofree char *path = g_strconcat(record_path, TRACE_SUFFIX, NULL);

    if (!output__commit_as(output, path, &error))
        log__error("%s", error->message);
    return !error;
}
