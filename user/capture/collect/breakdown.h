/* The tracer's side of bpf/calls/breakdown.h. */
#pragma once

#include "capture/state/state.h"

/*
 * Tells the ranks of the tracee's job what they can still count in step. Call it when the tracee
 * joins, and before any of its probes come off.
 */
void breakdown__follow_probes(struct tracee *tracee);
/* As it is for a recorder that has missed no call of those selected. */
void breakdown__prepare_for_agent(const struct tracee *tracee, struct breakdown *breakdown);
