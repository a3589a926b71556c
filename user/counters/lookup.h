/* Turns the name of one perf event into what the kernel takes. */
#pragma once

#include "counters/event.h"

enum lookup lookup__event(const char *name, struct perf_event *event, GError **error);
/* Appends interned names, to make suggestions from. */
void lookup__list_names(GPtrArray *names);
