/* What the processes that outlive the tracer, the reaper and the agent's holder, have in common. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/*
 * As fork, but returns true only in the new process, and false if there is none. That is nobody's
 * child, has a session and a name of its own, and keeps only these descriptors, as 0, 1 and so on.
 */
bool detached__fork(const char *name, int *fds, int count);

/* As send and recv, with a descriptor beside the data; it is negative if there is none. */
ssize_t detached__send(int socket, const void *data, size_t bytes, int fd, int flags);
ssize_t detached__receive(int socket, void *data, size_t bytes, int *fd);
