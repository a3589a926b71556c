/* Groups ranks into jobs, and hands each job's record to the client when it ends. */
#pragma once

#include "capture/state/state.h"

void jobs__add(struct tracee *tracee);
/* A process may map the library and never use it, as a rank's helper programs do. */
bool jobs__is_rank(const struct tracee *tracee);
void jobs__note_exit(struct tracee *tracee);
/* Ends the jobs whose remaining ranks never came. */
void jobs__tick(struct session *session, u64 now_ns);
void jobs__end(struct session *session, struct job *job);
void jobs__snapshot(struct session *session, struct job *job);
/* Returns whether the client wants more of them. */
bool jobs__checkpoint(struct session *session, struct job *job);
/* Interned; the number, if the user has no name. */
const char *jobs__user_name(uid_t uid);
/* The first that a user's `run` has asked for, since it may wrap only some; else the first. */
const struct tracee *jobs__with_overrides(const GPtrArray *tracees);
