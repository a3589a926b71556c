/* Offers the tracees' figures as performance variables. */
#pragma once

#include "capture/state/state.h"

/* Takes the client's service, or makes one. */
bool variables__start(struct session *session, GError **error);
void variables__stop(struct session *session);

void variables__publish(struct tracee *tracee);
/* Does nothing if it is not published. */
void variables__withdraw(struct tracee *tracee);
