/* Names of sockets and of processes. Only libc is used. These return 0 or a negative errno. */
#pragma once

#include <sys/socket.h>
#include <sys/types.h>
#include <sys/un.h>

/* A path, or with '@' before it an abstract name, which goes away with its process. */
int address__parse(const char *text, struct sockaddr_un *address, socklen_t *length);

/* A process's own PID namespace and its id there, so the same from inside a container and out. */
struct process_key {
    char text[48];
};

/* pid is as the caller sees it, or 0 for the caller. */
int address__process_key(pid_t pid, struct process_key *key);

/*
 * A tracer listens on this, with the key and a random ending, for each process that it traces.
 * The ending keeps another user from taking the name first.
 */
#define TRACER_ADDRESS_FORMAT "@mpitrace/%s/"
