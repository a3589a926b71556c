/* What server.c, which accepts, shares with connection.c, which reads and writes. */
#pragma once

#include "bpf/shared/types.h"
#include "socket/server.h"

struct server {
    int epoll_fd; /* so that the main loop polls one descriptor, however many callers there are */
    guint source;
    GHashTable *kinds; /* struct known_kind by name */
    GHashTable *listeners, *connections;
    GHashTable *users; /* struct user by uid */
};

struct known_kind {
    const struct request_kind *kind;
    void *context;
};

/* The start of a listener and of a connection. */
struct endpoint {
    struct server *server;
    int fd;
    void (*on_ready)(struct endpoint *endpoint, u32 events);
};

/* Takes over fd. Returns false if the caller has too many connections, or is asking too often. */
bool connection__open(struct server *server, int fd);
void connection__close(struct connection *connection);
