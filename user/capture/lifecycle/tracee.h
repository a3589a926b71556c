/* The life of a traced process, from its first sight to its exit. */
#pragma once

#include "capture/state/state.h"

/* The MPI library among the mappings, or NULL. */
struct module *tracee__find_library(struct space *space);
/* Whether the true library may be yet to come, and nothing is lost by starting over with it. */
bool tracee__library_may_be_tool(const struct tracee *tracee);

struct adoption {
    pid_t pid;
    struct space *space;                 /* is taken over */
    struct module *library;              /* NULL for a serial command */
    struct task_counters *task_counters; /* taken over; NULL to start them now */
    struct overrides overrides;
    bool from_start;
    bool with_children;
    s32 local_ranks; /* 0: as many as the launcher says */
};

struct tracee *tracee__adopt(struct session *session, const struct adoption *adoption,
                             GError **error);
/* The process has exited, or has run another program. */
void tracee__end(struct tracee *tracee);
/* Stops measuring a process that is still running. */
void tracee__freeze(struct tracee *tracee, u64 now_ns);
/* For a process whose agent has it wait, as it is about to exit with this status. */
void tracee__note_exiting(struct tracee *tracee, int status);
