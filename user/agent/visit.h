/* Has the calling thread wait at the tracer's gate, asleep. */
#pragma once

#include "agent/settings.h"

/* The tracer may pass the files of a segment. They go to fds, unless that is NULL. Keeps errno. */
void visit__gate(int *fds);
