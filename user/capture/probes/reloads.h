/* Keeps calls with the right file when a process loads code where other code has been. */
#pragma once

#include "capture/state/state.h"

/* After each refresh of the tracee's space. */
void reloads__follow(struct tracee *tracee);
void reloads__detach(struct tracee *tracee);
