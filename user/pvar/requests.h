/* Answers the requests of protocol.h. */
#pragma once

#include "socket/server.h"

/* Their context is the struct service. */
extern const struct request_kind pvar_requests[];
