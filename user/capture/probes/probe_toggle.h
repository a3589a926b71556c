/* Takes a process's probes off and puts them back, and keeps its flags true to that. */
#pragma once

#include "capture/state/state.h"

/* Comes after the tracee has gained probes. */
void probe_toggle__follow(struct tracee *tracee);

/* Switches the flagged functions. */
bool probe_toggle__take_off(struct tracee *tracee, const bool *functions, GError **error);
bool probe_toggle__put_back(struct tracee *tracee, const bool *functions, GError **error);
/* Never, if the selection leaves out so much that no request can be told from an earlier one. */
u64 probe_toggle__agent_trusts_after_ns(const struct session *session);
