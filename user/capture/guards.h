/* The tracer's side of bpf/guard.h. */
#pragma once

#include "capture/state.h"

/* Probes whatever, in or through this module, leaves a call other than by returning. */
void guards__add(struct tracee *tracee, struct module *module);
/* A running process needs its guards before its first return probe. */
void guards__add_all(struct tracee *tracee);
/* Whether the process is running, and has the means to throw or to switch contexts. */
bool guards__are_needed(const struct tracee *tracee);
void guards__drop(struct tracee *tracee);

/* Undoes a return probe, in a thread that is held. */
void guards__restore_return_address(struct tracee *tracee, u64 slot, u64 return_address);
