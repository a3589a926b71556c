/* Groups ranks into jobs, and hands each job's record to the client when it ends. */
#pragma once

#include "capture/state/state.h"

void jobs__add(struct tracee *tracee);
/* Whether any process of the session has begun MPI. */
bool jobs__saw_rank(struct session *session);
void jobs__note_exit(struct tracee *tracee);
/* Ends epochs, and jobs whose remaining ranks never came. Returns how soon it must run again. */
u64 jobs__tick(struct session *session, u64 now_ns);
void jobs__end(struct session *session, struct job *job);
void jobs__snapshot(struct session *session, struct job *job);
/* The first that a user's `run` has asked for, since it may wrap only some; else the first. */
const struct tracee *jobs__with_overrides(const GPtrArray *tracees);
