/* Opening an event of -e, on a CPU or on a thread. */
#pragma once

#include <linux/perf_event.h>
#include <sys/types.h>

#include "counters/event.h"

struct perf_event_attr perf_events__attributes(const struct perf_event *event);
/* Returns a descriptor, or a negative errno. */
int perf_events__open(struct perf_event_attr attributes, pid_t thread, int cpu);
/* That errno, for the report; interned. */
const char *perf_events__reason(const struct perf_event *event, int status);
