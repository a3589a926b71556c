/*
 * A process that takes classic uprobes out of the kernel, so that nobody waits for that.
 *
 * Closing the last perf event of a probe takes the kernel up to 0.1 s, one probe at a time on the
 * whole node. So the reaper holds that last event. It outlives the tracer, however that ends.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "bpf/shared/types.h"

#define TURN_FILE "uprobe_profile" /* in tracefs; a reaper locks it for each removal */
#define EVENT_GROUP "mpitrace"
#define EVENT_PREFIX "probe_"

struct reaper {
    pid_t pid;
    int socket;
};

/* tracefs is a descriptor of that file system's root. These return 0 or a negative errno. */
int reaper__start(struct reaper *reaper, int tracefs);
/* Gives it a copy of the descriptor, to keep until its batch is released. */
int reaper__keep(const struct reaper *reaper, u32 batch, int descriptor);
int reaper__release(const struct reaper *reaper, u32 batch);
/* Releases everything. */
void reaper__dismiss(struct reaper *reaper);
