/* The option --check-buffers. */
#pragma once

#include <argp.h>

/* A child parser, whose input is a struct trace_request. */
extern const struct argp buffer_options;
