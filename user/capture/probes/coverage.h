/* Which of a library's functions a process has probes for. */
#pragma once

#include "capture/state/state.h"

bool coverage__open(struct tracee *tracee, GError **error);
void coverage__close(struct tracee *tracee);

/* Probes the functions that the process can call, and has no probes on yet. */
bool coverage__widen(struct tracee *tracee, GError **error);
/* Probes the Fortran entry points in a module of bindings that never reach C. */
bool coverage__add_bindings(struct tracee *tracee, struct module *module, GError **error);
/* Makes lower bounds of the functions whose probes the process has overwritten. */
void coverage__mark_hooked(struct tracee *tracee);
