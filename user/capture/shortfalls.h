/* Tells the user what the tracer lacks, and which processes it therefore misses. */
#pragma once

#include "capture/state.h"

/* Takes all the descriptors and memory that the hard limits allow, and fails if those are few. */
bool shortfalls__raise_limits(GError **error);

/* A process that has an MPI library could not be adopted. */
void shortfalls__note_untraced(struct session *session, pid_t pid, const GError *cause);

/* Adds notes on those of the record's job. */
void shortfalls__explain(const struct session *session, struct record *record);

/* As space__refresh, and warns of whatever could not be read. */
int shortfalls__refresh(struct session *session, pid_t pid, struct space *space);
