/* Finds the tracer of a wrapper's job on this node, and starts it if there is none yet. */
#pragma once

#include "run/node_tracer.h"

/* Equal for the wrappers that can share a tracer: one job, user, PID namespace and set of options.
 */
char *election__name(const struct identity *identity, char **options, size_t option_count);

/* Returns a socket to the tracer, which now follows the process; or -1. */
int election__join(const struct node_job *job, pid_t pid, GError **error);

void election__send(int socket, enum wrapper_request request, pid_t pid);
/* Returns an enum tracer_answer, or -1 if the tracer has ended or takes too long. */
int election__await_answer(int socket);
