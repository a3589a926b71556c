/* Takes a process's probes off and puts them back, and keeps its flags true to that. */
#pragma once

#include "capture/state.h"

/* Comes after the tracee has gained probes. */
void switches__follow(struct tracee *tracee);

/* Switches the flagged functions. */
bool switches__take_off(struct tracee *tracee, const bool *functions, GError **error);
bool switches__put_back(struct tracee *tracee, const bool *functions, GError **error);
