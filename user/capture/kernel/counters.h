/* Opens the perf events of -e on every CPU, for bpf/programs/counters.h to read. */
#pragma once

#include <sys/types.h>

#include "capture/kernel/kernel.h"
#include "counters/list.h"

struct counters;

/*
 * Takes the events that cannot be opened out of the list, and gives their counters the reason.
 * Returns NULL if none is left.
 */
struct counters *counters__open(struct counter_list *list);
/* These accept NULL. */
bool counters__start(struct counters *counters, const struct kernel *kernel, GError **error);
void counters__free(struct counters *counters);

/* The most that context switches have cost untraced processes on one CPU, since the last call. */
u64 counters__take_others_cost_ns(struct counters *counters, const struct kernel *kernel);
