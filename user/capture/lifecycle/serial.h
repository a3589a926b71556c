/*
 * Traces the command of `run` itself, in case it starts no MPI process.
 *
 * Its tracee has no library and no scope, and lasts through every program that the process runs.
 * It gives way to an ordinary tracee if the process maps MPI, and is dropped once any rank is seen.
 */
#pragma once

#include "capture/lifecycle/tracee.h"

static inline bool serial__is(const struct tracee *tracee)
{
    return !tracee->library;
}

/* A tracee has run another program. Returns false, and does nothing, unless it is the command. */
bool serial__follow_exec(struct tracee *tracee);
/* Another tracee, with or without MPI, takes over the process. */
void serial__replace(struct tracee *tracee, struct module *library, bool is_waiting);
/* If the new code is MPI, the tracee is replaced. */
void serial__note_code(struct tracee *tracee, bool is_waiting);
/* Whether any process of the session has begun MPI. */
bool serial__saw_rank(struct session *session);
/* Whether a tracee that is no rank stands for the command in a record. May open its wall time. */
bool serial__claim(struct tracee *tracee);
void serial__describe(const struct tracee *first, struct record *record);
void serial__tick(struct session *session);
