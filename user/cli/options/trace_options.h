/* The options that `run` and `attach` share. */
#pragma once

#include <argp.h>

#include "delivery/request.h"

/* A child parser, whose input is a zeroed struct trace_request. */
extern const struct argp trace_options;

/* The index of the word among the choices, in any letter case. */
int trace_options__choose(const char *word, const char *const *names, GError **error);
