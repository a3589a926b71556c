/* The options that `run` and `attach` share. */
#pragma once

#include <argp.h>

#include "capture/kernel/options.h"
#include "cli/options/ipm_options.h"
#include "report/report.h"

struct trace_request {
    struct capture_options capture;
    struct ipm_request ipm;
    const char *output_path; /* NULL for a name made from the job's */
    enum report_detail detail;
    u64 duration_ns; /* 0 for no limit */
    GPtrArray *suppression_paths;
    int error_exit_code;
    /* What the command line has settled, so that defaults leave it alone. */
    const char *mode_option;
    bool has_detail, has_only, has_depth, has_pcontrol;
    GPtrArray *skip_lists;
};

/* A child parser, whose input is a zeroed struct trace_request. */
extern const struct argp trace_options;
