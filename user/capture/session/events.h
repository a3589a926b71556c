/* Answers the BPF programs' events, and lets the process or thread that is waiting go on. */
#pragma once

#include "capture/state/state.h"

bool events__start(struct session *session, GError **error);
void events__drain(struct session *session);
void events__stop(struct session *session);
