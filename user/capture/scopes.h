/*
 * Gives each process its probes.
 *
 * Links for one process leave other jobs on the same library untouched, but every such link slows
 * every hit and every attach. So a few ranks get their own, and a fuller node shares one set.
 */
#pragma once

#include "capture/state.h"

/* Puts probes on the tracee's MPI library, or has it share those that are there. */
bool scopes__join(struct tracee *tracee, GError **error);
/* For a bystander. Returns false if no shared probes can be what it hit. */
bool scopes__join_shared(struct tracee *tracee);
void scopes__leave(struct tracee *tracee);

/* Under classic uprobes, probes the functions that the process has come to import. */
bool scopes__widen(struct tracee *tracee, GError **error);
/* Probes the Fortran entry points in a module of bindings that never reach C. */
bool scopes__add_bindings(struct tracee *tracee, struct module *module, GError **error);

/* Switches the flagged functions for every tracee of the scope. */
bool scopes__take_off(struct scope *scope, const bool *functions, GError **error);
bool scopes__put_back(struct scope *scope, const bool *functions, GError **error);
