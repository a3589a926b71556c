/* Answers the BPF programs' events, and lets the process or thread that is waiting go on. */
#pragma once

#include "capture/state/state.h"

/* For a process that may have MPI without having mapped it, or that has just joined the job. */
typedef void process_handler(struct session *session, pid_t pid, bool is_waiting);

bool events__start(struct session *session, process_handler *on_process, GError **error);
void events__drain(struct session *session);
void events__stop(struct session *session);
