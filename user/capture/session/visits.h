/* Answers a process that has come to the gate with a question of its agent's. */
#pragma once

#include "capture/launch/gate.h"
#include "capture/state/state.h"

/* Returns whether that was all it came for. If not, it has loaded code. */
bool visits__answer(struct tracee *tracee, struct visit *visit);
