/* The calling side of the local socket. Only libc is used. Errors are negative errno values. */
#pragma once

#include "socket/address.h"
#include "socket/message.h"

#define CLIENT_TIMEOUT_S 10

/* Returns a descriptor. -EPERM if the server is neither root nor the caller's own user. */
int client__connect(const char *address);
/* For names that anyone can take: listeners that never accept must not hold up the caller. */
int client__connect_at_once(const char *address);
/* The same, to a tracer of that process in this network namespace; -ENOENT if there is none. */
int client__connect_to_tracer(const struct process_key *key);

/* Each gives -ETIMEDOUT after CLIENT_TIMEOUT_S of silence; poll first to wait longer. */
int client__send(int fd, const struct message *request);
/* Replaces what reply held. -ECONNRESET if the server has gone. */
int client__receive(int fd, struct message *reply);
