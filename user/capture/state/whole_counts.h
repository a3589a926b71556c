/* Whether the tracer's own tables have all of a rank's messages. */
#pragma once

#include "capture/state/state.h"

/* From MPI_Init on, no call that sends, receives, starts or cancels has been missed. */
bool whole_counts__of_messages(const struct tracee *tracee);
bool whole_counts__depend_on(const struct call_rule *rule);
