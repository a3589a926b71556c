/* Samples the lengths of Open MPI's message queues, on ticks that the tracer makes anyway. */
#pragma once

#include "capture/state/state.h"

void queues__tick(struct session *session, u64 now_ns);
void queues__harvest(const struct tracee *tracee, struct rank *rank);
void queues__forget(struct tracee *tracee);
