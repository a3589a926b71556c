/* Traces every MPI process that the tracer's PID namespace can see, for the monitor. */
#pragma once

#include "capture/session/session.h"

/* The session's options must have traces_node. The context is that of the session's client. */
void node_tracing__start(struct session *session, overrides_finder *find_overrides);

struct node_health node_tracing__health(const struct session *session);
/* Gives the client a snapshot of each running job that has this ticket. */
void node_tracing__snapshot(struct session *session, u64 ticket);
bool node_tracing__has_running_job(const struct session *session, u64 ticket);
/* Puts the processes that have this ticket back under the session's options. */
void node_tracing__end_overrides(struct session *session, u64 ticket);
