/* The options that cut a run into epochs, and that choose some of them. */
#pragma once

#include <argp.h>

#include "record/record.h"

bool interval_option__parse(const char *text, u64 *interval_ns, GError **error);
bool window_start__parse(const char *text, u64 *from_ns, GError **error);

struct window_request {
    bool given;
    u64 from_ns, to_ns;
};

/* A child parser, whose input is a zeroed struct window_request. */
extern const struct argp window_options;

/* Replaces the record by its window, if one was asked for. */
bool window_request__apply(const struct window_request *request, struct record **record,
                           GError **error);
