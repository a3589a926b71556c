/* Where the ranks are now. */
#pragma once

#include "capture/session.h"
#include "live/sighting.h"

struct tracee;

/* Lets callers on the socket ask. */
void whereabouts__serve(struct session *session);
/* A new array of struct sighting. */
GPtrArray *whereabouts__of_all(struct session *session, enum look_depth depth);
/* Supplies the peer and tag of a call that no probe saw begin, if it waits for just one message. */
void whereabouts__complete(struct tracee *tracee, struct open_call *call);
