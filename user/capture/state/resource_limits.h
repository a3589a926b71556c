/* Tells the user what the tracer lacks, and which processes it therefore misses. */
#pragma once

#include "capture/state/state.h"

/* Takes all the descriptors and memory that the hard limits allow, and fails if those are few. */
bool resource_limits__raise_limits(GError **error);

/* A process that has an MPI library could not be adopted. */
void resource_limits__note_untraced(struct session *session, pid_t pid, const GError *cause);

/* Adds notes on those of the record's job. */
void resource_limits__explain(const struct session *session, struct record *record);

/* As space__refresh, and warns of whatever could not be read. */
int resource_limits__refresh(struct session *session, pid_t pid, struct space *space);
