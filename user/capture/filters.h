/*
 * Keeps return probes away from seccomp filters, on kernels where those would see them.
 *
 * There a return probe makes a system call that no filter knows, and a process whose filter
 * refuses it dies. So no probes are shared with bystanders, and a rank that has a filter, or is
 * about to install one, is only sampled.
 */
#pragma once

#include "capture/state.h"

bool filters__start(struct session *session, GError **error);
/* Whether the process must have no return probe. */
bool filters__forbid_returns(const struct tracee *tracee);
/* Takes all its return probes away, those of calls in progress too. */
void filters__spare(struct tracee *tracee);
void filters__detach(struct tracee *tracee);
