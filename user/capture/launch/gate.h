/* The socket at which the agent has a process wait, until the tracer has looked at its new code. */
#pragma once

#include <sys/types.h>
#include <sys/un.h>

#include "bpf/shared/types.h"

struct gate;

struct sockaddr_un gate__address(const char *marker);
/* The process goes on when admit has returned whether it is a rank. NULL, with errno set, on
 * failure. */
struct gate *gate__open(const char *marker, bool (*admit)(pid_t pid, u64 since_ns, void *context),
                        void *context);
void gate__close(struct gate *gate);
