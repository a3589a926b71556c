/* Notices the processes that load an MPI library, and makes tracees of those that are wanted. */
#pragma once

#include "capture/state/state.h"

void discovery__start(struct session *session);
void discovery__stop(struct session *session);

/* Traces the process if it is wanted and has an MPI library. */
void discovery__consider(struct session *session, pid_t pid, bool is_waiting);
/* Admits the processes of the command that has this marker, as gate__open does. May give NULL. */
struct gate *discovery__open_gate(struct session *session, const char *marker, uid_t user);
/* Goes through the processes that are running already. */
void discovery__scan(struct session *session);
void discovery__describe(const struct session *session, struct node_health *health);
