/* Takes a scope's probes off and puts them back, and keeps its processes' flags true to that. */
#pragma once

#include "capture/state.h"

/* Comes after the tracee has joined a scope, or the scope has gained probes. */
void switches__follow(struct tracee *tracee);

/* Switches the flagged functions for every tracee of the scope. */
bool switches__take_off(struct scope *scope, const bool *functions, GError **error);
bool switches__put_back(struct scope *scope, const bool *functions, GError **error);
