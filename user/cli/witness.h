/*
 * Tells a signal sent to the whole process group, which the job has had already, from one sent to
 * the tracer alone. Nothing in a signal says which it was, so an idle child in the group does.
 */
#pragma once

#include <stdbool.h>

/* Returns the descriptor to ask through, or -1. Call it with the signals blocked. */
int witness__start(void);

/* Whether the witness got this signal too since it was last asked. */
bool witness__saw(int witness, int signal_number);
