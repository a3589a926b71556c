/* The life of a traced process, from its first sight to its exit. */
#pragma once

#include "capture/state/state.h"

/* The MPI library among the mappings, or NULL. */
struct module *tracee__find_library(struct space *space);
/* Whether the true library may be yet to come, and nothing is lost by starting over with it. */
bool tracee__library_may_be_tool(const struct tracee *tracee);

/* The live tracee with this pid, or NULL. */
struct tracee *tracee__find(const struct session *session, pid_t pid);

/* How many processes have, or are expected to have, probes on its library; at least 1. */
s32 tracee__local_ranks(const struct tracee *tracee);

struct adoption {
    pid_t pid;
    struct space *space;    /* is taken over */
    struct module *library; /* NULL for a serial command */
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
/* Takes the probes off, which leaves what was measured in place. */
void tracee__detach(struct tracee *tracee);
/* Frees an array's tracees, and all that the kernel keeps for them. */
void tracee__free_all(struct session *session, const GPtrArray *tracees);

/* When the tracee's figures end: at its exit, when it was frozen, or now. */
u64 tracee__last_ns(const struct tracee *tracee);
