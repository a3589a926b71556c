/* The tracer's side of `run`: a session that follows commands, and the delivery of its records. */
#pragma once

#include "capture/launch/preload.h"
#include "delivery/delivery.h"
#include "run/delegate.h"

#define EXIT_TRACER_FAILED 125

struct tracing {
    const struct trace_request *request;
    struct delivery *delivery;
    struct delegate *delegate; /* if set before the start, a monitor stands in for the session */
    struct session *session;   /* NULL once tracing has stopped */
    bool stop_waiting;
};

struct preloads tracing__preloads(const struct trace_request *request);
/* Has agents record alone, for this reason. Fails with it if the request needs probes. */
bool tracing__do_without_bpf(struct capture_options *options, const GError *reason, GError **error);

/* The struct must be zeroed, and stay in place until it is finished. */
bool tracing__start(struct tracing *tracing, const struct trace_request *request, GError **error);
/* The process is about to run the command. Does nothing once tracing has stopped. */
bool tracing__follow(struct tracing *tracing, pid_t pid, char **command, const char *marker,
                     GError **error);
void tracing__snapshot(struct tracing *tracing);
/* Saves the records, prints their summaries on stderr, and frees all. */
struct delivery_outcome tracing__finish(struct tracing *tracing);
