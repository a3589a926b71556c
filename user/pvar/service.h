/* The traced processes' variables, for code in the tracer and for callers on the local socket. */
#pragma once

#include "pvar/subject.h"
#include "socket/server.h"

struct service;

struct service *service__new(GError **error);
/* Every subject must have been removed. */
void service__free(struct service *service);

/* To add kinds of request, or a path to listen on. */
struct server *service__server(const struct service *service);

/* Lets callers find the process. The service keeps the reference. */
struct subject *service__add(struct service *service, const struct subject *description);
void service__remove(struct service *service, struct subject *subject);

/* The struct subject of each process that is being traced, oldest first. */
const GPtrArray *service__subjects(const struct service *service);
