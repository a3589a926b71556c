/* Serves one page at /metrics, from GLib's default main context. */
#pragma once

#include <glib.h>
#include <sys/socket.h>

#include "bpf/shared/types.h"

struct http;

typedef GString *page_maker(void *context);

/* name is the address as the operator wrote it. */
struct http *http__new(const struct sockaddr_storage *address, const char *name,
                       page_maker *make_page, void *context, GError **error);
void http__free(struct http *http);
/* The one that the kernel chose, if the address had port 0. */
unsigned http__port(const struct http *http);
