/*
 * Traces the command of `run` itself, in case it starts no MPI process.
 *
 * Its tracee has no library and no MPI probes, and lasts through every program that the process
 * runs. It gives way to an ordinary tracee if the process maps MPI, and is dropped once any rank is
 * seen.
 */
#pragma once

#include "capture/lifecycle/tracee.h"

static inline bool serial__is(const struct tracee *tracee)
{
    return !tracee->library;
}

void serial__follow(struct session *session, pid_t pid, char **command);
/* A tracee has run another program. Returns false, and does nothing, unless it is the command. */
bool serial__follow_exec(struct tracee *tracee);
/* Another tracee, with or without MPI, takes over the process. */
void serial__replace(struct tracee *tracee, struct module *library, bool is_waiting);
/* If the new code is MPI, the tracee is replaced. */
void serial__note_code(struct tracee *tracee, bool is_waiting);
void serial__tick(struct session *session);
