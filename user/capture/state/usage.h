/* What a process has used of the machine. */
#pragma once

#include <stdio.h>
#include <sys/types.h>

#include "bpf/shared/maps.h"
#include "record/record.h"

/* gone is the sum of the threads that have exited so far. */
void usage__of_running(pid_t pid, const struct exit_usage *gone, struct resources *resources);
void usage__of_exited(const struct exit_usage *usage, struct resources *resources);
/* The sum over the threads that are gone and, unless pid is 0, those that live. */
struct scheduling usage__scheduling(pid_t pid, const struct exit_usage *gone);
struct scheduling usage__scheduling_since(struct scheduling before, struct scheduling now);

/* The CPUs that the main thread may run on, as "0-3,8"; interned. NULL if unknown. */
const char *usage__cpu_list(pid_t pid);

/* Without BPF: what /proc showed of a process as it was about to exit. */
struct last_usage {
    struct resources resources;
    struct scheduling scheduling;
    bool has_status;
    int wait_status;
};

/* Once a process has ended, only root can open that file. NULL on failure. */
FILE *usage__open_io(pid_t pid);
/* Whether that process has gained privilege since. */
bool usage__is_closed(FILE *io);
/*
 * Fills in what the kernel keeps of this process's own child, which has ended and is not reaped.
 * Returns false for any other process.
 */
bool usage__of_child(pid_t pid, FILE *io, struct last_usage *last);
