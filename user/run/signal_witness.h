/*
 * Tells a signal that was sent to this process alone from one that its child has had too.
 *
 * Launchers signal a rank's whole process group, or every process of the job, and nothing in a
 * signal says so. An idle process in the same group gets just those signals.
 */
#pragma once

#include <stdbool.h>

/* Returns a descriptor, or -1. The witness ends when that is closed. */
int signal_witness__start(void);
/* Waits a moment for the witness to get the signal too. */
bool signal_witness__saw(int witness, int signal);
