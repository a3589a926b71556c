/* Gives a process's agent what it needs to count its calls: a segment, and hooks. */
#pragma once

#include "capture/state/agent_link.h"

/* For a process that waits at the gate. Returns whether it is to get the files, which go to fds. */
bool offer__make(struct tracee *tracee, int *fds);
/* Passes on what the tracer has learned of the process's code and objects. */
void offer__update(struct tracee *tracee);
