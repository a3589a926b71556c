/*
 * The one tracer that the wrappers of `mpirun mpitrace run -- ./app` share on a node.
 *
 * It is a process of its own, in a session of its own. So no rank depends on it, and a launcher
 * that kills its ranks' process groups leaves it to save the record.
 */
#pragma once

#include <sys/socket.h>

#include "mpi/launcher.h"
#include "run/delegate.h"

enum wrapper_request {
    WRAPPER_JOIN,     /* answered once the process is being followed */
    WRAPPER_SNAPSHOT, /* not answered */
    WRAPPER_LEAVE,    /* the last wrapper is answered only once the record is saved */
};

/* Sent over a SOCK_SEQPACKET socket. A join comes with the wrapper's stderr. */
struct wrapper_message {
    u32 request;
    s32 pid; /* for a join: the wrapper's child, which has yet to run the command */
};

/* An answer is one byte. */
enum tracer_answer {
    ANSWER_OK,
    ANSWER_FOUND_ERRORS,
    ANSWER_FAILED,
};

struct node_job {
    const struct trace_request *request;
    char **command;
    const char *marker;
    struct identity identity;  /* of the wrapper */
    struct delegate *delegate; /* if a monitor is to do the tracing */
};

/* Starts the tracer on a listening socket. It reports its own failures, and then closes that. */
bool node_tracer__spawn(const struct node_job *job, int listener, GError **error);

/* The pid at the other end of a socket, or 0 unless it runs as the same user as this process. */
pid_t node_tracer__trusted_peer(int socket);
