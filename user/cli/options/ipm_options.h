/* The options for sites that come from IPM, and the IPM_ variables that stand in for them. */
#pragma once

#include <argp.h>

#include "report/report.h"

struct ipm_request {
    const struct report_format *summary_format;
    enum report_detail log_detail;
    const char *log_folder, *log_path; /* NULL for the defaults */
    /* The flag or variable that gave each, for messages. */
    const char *log_folder_origin, *log_path_origin;
    GPtrArray *probe_variables; /* the names of those that are set and change what is probed */
    GPtrArray *noop_functions;  /* names; NULL if there are none */
    bool to_syslog;
    bool can_preload; /* set by the command that starts the job */
    bool has_log_detail;
};

/* A child of trace_options, with the same input. */
extern const struct argp ipm_options;

struct trace_request;

/* Applies each variable whose flag was not given. */
bool ipm_variables__apply(struct trace_request *request, GError **error);

/* Reads a list as --skip takes it, or with IPM's '+' between the names. */
bool ipm_options__parse_noop(struct ipm_request *request, const char *list, GError **error);
