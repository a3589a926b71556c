/* Processes that are nobody's child and have a session of their own, to outlive the tracer. */
#pragma once

#include <stdbool.h>

/* As fork, but the caller gets 1 for the new process's id. */
int detached__fork(void);

/*
 * Makes this process a helper, which blocks all signals and is not found by the tracer's name. It
 * keeps only these descriptors, as 0, 1 and so on.
 */
void detached__become_helper(const char *name, int *fds, int count);

/* Both of those. Returns true only in the helper. */
bool detached__fork_helper(const char *name, int *fds, int count);
