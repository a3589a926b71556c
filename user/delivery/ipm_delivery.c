#include "delivery/ipm_delivery.h"

#include <stdlib.h>
#include <syslog.h>

#include "base/log.h"
#include "base/output.h"

static bool check_log_path(const struct trace_request *request, GError **error)
{
    const char *path = request->ipm.log_path;
    g_autoptr(record_t) existing = record__load_header(path, NULL);
    g_autofree char *log = g_canonicalize_filename(path, NULL);
    g_autofree char *record = g_canonicalize_filename(request->output_path ?: "", NULL);

    if (existing || (g_str_equal(log, record) && !g_str_equal(log, "/dev/null")))
        return fail(error, "cannot write %s: it is a record; give the log another name", path);
    return record__check_writable(path, error);
}

static char *path_in(const char *folder, const char *user)
{
    gint64 now_us = g_get_real_time();
    g_autofree char *name = g_strdup_printf("%s.%ld.%06ld.ipm.xml", user ?: "unknown",
                                            now_us / G_USEC_PER_SEC, now_us % G_USEC_PER_SEC);

    return g_build_filename(folder ?: ".", g_strdelimit(name, "/", '_'), NULL);
}

bool ipm_delivery__check(const struct trace_request *request, GError **error)
{
    const struct ipm_request *ipm = &request->ipm;

    if (ipm->log_detail == REPORT_NONE || !ipm->log_path || check_log_path(request, error))
        return true;
    g_prefix_error(error, "%s: ", ipm->log_path_origin);
    return false;
}

static char *choose_path(const struct ipm_request *ipm, const struct record *record,
                         unsigned number)
{
    if (ipm->log_path) {
        GString *path = g_string_new(ipm->log_path);

        if (g_str_equal(path->str, "/dev/null"))
            return g_string_free(path, FALSE);
        /* The nodes of one job may share a file system. */
        if (record->ranks->len < record->size)
            g_string_append_printf(path, ".%s", g_get_host_name());
        if (number > 1)
            g_string_append_printf(path, ".%u", number);
        return g_string_free(path, FALSE);
    }

    g_autofree char *path = path_in(ipm->log_folder, record->user);
    g_autoptr(GError) error = NULL;

    if (!ipm->log_folder || record__check_writable(path, &error))
        return g_steal_pointer(&path);
    log__warning("%s: %s; the log goes to the working directory", ipm->log_folder_origin,
                 error->message);
    return path_in(NULL, record->user);
}

static void write_log(const struct trace_request *request, const struct record *record,
                      unsigned number)
{
    g_autofree char *path = choose_path(&request->ipm, record, number);
    g_autoptr(GError) error = NULL;
    g_autoptr(output_t) output = output__open(path, &error);

    if (output)
        report__write(output__stream(output), record, report__find_format("ipm-xml", NULL),
                      request->ipm.log_detail);
    if (!output || !output__commit(output, &error))
        log__error("%s; `mpitrace report --format ipm-xml` makes the log from the record",
                   error->message);
    else if (record->ranks->len < record->size)
        log__warning("%s lacks the ranks of other nodes; `mpitrace report --format ipm-xml` "
                     "makes the job's log from the records of all",
                     path);
    else
        log__debug("IPM log saved as %s", path);
}

static void send_to_syslog(const struct record *record)
{
    char *line = NULL;
    size_t length;
    FILE *stream = open_memstream(&line, &length);

    if (!stream)
        return;
    report__write(stream, record, report__find_format("line", NULL), REPORT_TERSE);
    fclose(stream);
    openlog("mpitrace", LOG_PID, LOG_USER);
    syslog(LOG_INFO, "%s", g_strchomp(line));
    closelog();
    free(line);
}

void ipm_delivery__send(const struct trace_request *request, struct record *record, unsigned number)
{
    if (request->ipm.noop_functions)
        record__add_note(record, "Some MPI calls were made to do nothing, and are not counted.");
    if (request->ipm.log_detail != REPORT_NONE)
        write_log(request, record, number);
    if (request->ipm.to_syslog)
        send_to_syslog(record);
}
