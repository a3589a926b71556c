/* Opens the perf events of -e on every CPU, for bpf/counters.h to read. */
#pragma once

#include <sys/types.h>

#include "capture/kernel.h"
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

/* Attaches the program that reads them, as links__attach does; after the probes' own program. */
int counters__attach(const struct kernel *kernel, bool on_return, int file_fd, const GArray *probes,
                     pid_t pid);
