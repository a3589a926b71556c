/* The options for sites that come from IPM, and the IPM_ variables that stand in for them. */
#pragma once

#include <argp.h>

/* A child of trace_options, with the same input. */
extern const struct argp ipm_options;
