/* --trace, and the options that narrow it. */
#pragma once

#include <argp.h>

/* A child parser, whose input is a struct trace_request. */
extern const struct argp timeline_options;
