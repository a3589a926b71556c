/*
 * Gets the agent into each program that a job runs on this node, and into no other.
 *
 * Launchers copy their environment to other nodes, and the loader complains of a preloaded file
 * that it cannot use. So LD_PRELOAD names the agent only from an exec, after a look at the program,
 * until the agent first runs. All this is safe between fork and exec.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "agent/settings.h"

struct launch_request {
    const struct agent_settings *agent;
    const void
        *image; /* of the agent, to pass on by a descriptor if its path is of no use; or NULL */
    size_t image_bytes;
    const char *program;
    bool searches_path;
    char *const *environment;
    int (*start)(const struct launch_request *request, char *const *environment);
};

/* Whether the program, as execvp would find it, can load the agent. */
bool injection__reaches(const char *name);
/* Returns what start does, which gets the environment with or without the agent. */
int injection__start(const struct launch_request *request);
/* Takes out what injection__start has added. */
void injection__undo(const struct agent_settings *agent, const char *loaded_as,
                     char ***environment);
/* Whether the agent's path leads to the agent, for this process and after an exec. */
bool injection__sees_holder(const struct agent_settings *agent);
int injection__count_seccomp_filters(void);
