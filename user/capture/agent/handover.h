/*
 * Makes a rank's agent its recorder, for good, and takes its probes off.
 *
 * The agent has counted beside the probes from the first call on. So nothing is moved, and no call
 * can fall between the two.
 */
#pragma once

#include "capture/state/state.h"

bool handover__is_possible(const struct tracee *tracee);
/* Returns whether it did. It does not if the probes have seen calls that the agent has not. */
bool handover__make(struct tracee *tracee);
