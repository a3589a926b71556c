/* The trace files that a record names. */
#pragma once

#include "record/record.h"

/* A new array with the struct rank_trace of one rank for each file. */
GPtrArray *traces__files(const struct record *record);
bool traces__is_present(const struct rank_trace *timeline);
/* Fails if a file is cut, damaged or of another run. One that is absent is no error. */
bool traces__check(const struct record *record, GError **error);
/* Fails if writing to the path would replace a trace. */
bool traces__check_spared(const char *path, GError **error);

u64 traces__count_events(const struct record *record);
