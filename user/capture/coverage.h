/* Which of a library's functions a scope has probes for. */
#pragma once

#include "capture/state.h"

/* Flags every function, or under classic uprobes those that the process can call. */
void coverage__find_wanted(const struct tracee *tracee, bool *functions);
/* Probes those of the functions that the scope lacks. */
bool coverage__add(struct tracee *tracee, struct scope *scope, const bool *functions,
                   GError **error);

/* Under classic uprobes, probes the functions that the process has come to import. */
bool coverage__widen(struct tracee *tracee, GError **error);
/* Probes the Fortran entry points in a module of bindings that never reach C. */
bool coverage__add_bindings(struct tracee *tracee, struct module *module, GError **error);
