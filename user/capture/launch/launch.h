/* Starts the command of `run`, as the invoking user, once the tracer is ready for it. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

#include "capture/launch/preload.h"

struct launch {
    pid_t pid;
    int go_fd;
    struct preloads preloads; /* an input */
};

/*
 * Forks a child that waits. Call it before the tracer changes its own signals, limits or priority,
 * none of which the job must inherit.
 */
bool launch__prepare(struct launch *launch, char **command, const char *marker, GError **error);
void launch__go(struct launch *launch);
/* The child exits without running the command, as it does if the tracer dies first. */
void launch__cancel(struct launch *launch);

/* The exit status that a shell would give for this wait status. */
int launch__shell_status(int wait_status);
