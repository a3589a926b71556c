/* Whether a thread that is in an MPI call has gone back to the program's code meanwhile. */
#pragma once

#include "capture/state/state.h"
#include "waits/rank_status.h"

/* As it does for an attribute's deletion, a reduction, an error or a signal. */
bool callbacks__may_be_running(struct tracee *tracee, const struct thread_call *call);
