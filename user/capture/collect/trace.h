/* --trace: moves events from the kernel's ring to a file for each job. Without it, all are idle. */
#pragma once

#include "capture/state/state.h"

bool trace__start(struct session *session, GError **error);
void trace__stop(struct session *session);

/* For a tracee that has just joined its job. */
void trace__follow(struct tracee *tracee);
/* For a function whose probes are coming off, or back. */
void trace__note_switch(struct tracee *tracee, unsigned function, bool off, u64 now_ns);
/* Describes the trace so far in the record, and lends it the file until trace__end_job. */
void trace__harvest(struct session *session, const struct job *job, struct record *record,
                    bool is_last);
void trace__end_job(struct session *session, const struct job *job);
/* Its agent has a ring of its own, which is read from the one until the other. */
void trace__follow_agent(struct tracee *tracee);
void trace__forget_agent(struct tracee *tracee);
/* For an agent that waits with a full ring. */
void trace__drain(struct session *session);
