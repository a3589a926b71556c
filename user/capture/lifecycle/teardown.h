/* Takes a tracee apart again. */
#pragma once

#include "capture/state/state.h"

/* Takes the probes off, which leaves what was measured in place. */
void tracee__detach(struct tracee *tracee);
/* These also free all that the kernel keeps for them, which takes a sweep of its maps. */
void tracee__free_all(struct session *session, const GPtrArray *tracees);
void tracee__free(struct tracee *tracee);
