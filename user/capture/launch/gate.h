/* The socket at which the agent has a process wait, until the tracer has looked at its new code. */
#pragma once

#include <sys/types.h>
#include <sys/un.h>

#include "agent/settings.h"
#include "base/turns.h"
#include "bpf/shared/types.h"

struct gate;

/* A process at the gate. */
struct visit {
    pid_t pid;
    u64 since_ns;
    int memory_fd; /* its /proc/self/mem, if it is of the tracer's own user; else -1 */
    /* The answer. */
    bool is_rank, has_segment;
    bool leaves_with_others; /* that are waiting too */
    int segment_fds[SEGMENT_FILES];
};

typedef void visit_handler(struct visit *visit, void *context);

struct sockaddr_un gate__address(const char *marker);
/*
 * Only that user's processes may wait, or with 0 anyone's. Each goes on when admit has returned, in
 * one of the user's turns. NULL, with errno set, on failure.
 */
struct gate *gate__open(const char *marker, struct turns *turns, uid_t user, visit_handler *admit,
                        void *context);
void gate__close(struct gate *gate);
