/* Places the probes of bpf/guard.h. A process needs them before its first return probe. */
#pragma once

#include "capture/state.h"

/* Probes whatever, in or through the modules not yet seen, leaves a call other than by returning.
 */
void guards__update(struct tracee *tracee);
/* Before probes for all processes go on the tracee's library: guards the others that map it. */
void guards__add_to_neighbors(struct tracee *tracee);
bool guards__are_on(const struct tracee *tracee);
void guards__drop(struct tracee *tracee);
/* Drops those of neighbors that never became tracees. */
void guards__stop(struct session *session);
