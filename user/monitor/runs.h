/* Answers the requests of protocol.h. */
#pragma once

#include "capture/session/node_tracing.h"
#include "live/monitor_protocol.h"
#include "monitor/config.h"
#include "socket/server.h"

struct runs;

struct runs *runs__new(const struct monitor_config *config, struct session *session,
                       struct server *server);
/* The session is about to go: tells each caller that no more will come. */
void runs__close(struct runs *runs);
/* After the server. */
void runs__free(struct runs *runs);

unsigned runs__count(const struct runs *runs);
struct overrides runs__overrides_for(const struct runs *runs, pid_t pid);
/* Passes the record on, if a caller is waiting for it. */
void runs__tell(struct runs *runs, const struct record *record, GBytes *bytes, enum run_news news);
