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
