/* Answers the requests of protocol.h. */
#pragma once

#include "pvar/subject.h"
#include "socket/server.h"

/* Answers REQUEST_OPEN, given the process that it names; NULL if the caller may see no such one. */
void requests__open(struct connection *connection, struct subject *subject);
/* The others, which need no context. */
extern const struct request_kind pvar_requests[];
