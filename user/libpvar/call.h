/* One request of the C library to the tracer. Only libc is used. */
#pragma once

#include <pthread.h>

#include "include/mpitrace_pvar.h"
#include "pvar/protocol.h"
#include "socket/message.h"

struct mpitrace_pvar_process {
    pthread_mutex_t lock; /* over the socket and the lists */
    int fd;
    int opener; /* the process that owns the socket */
    struct mpitrace_pvar_session *sessions;
    struct description *descriptions;
};

struct mpitrace_pvar_session {
    struct mpitrace_pvar_session *next;
    mpitrace_pvar_process process;
    uint64_t number;
};

/* A reply to REQUEST_INFO, kept for the strings that were handed out. */
struct description {
    struct description *next;
    struct message reply;
    char *group;
};

/* Sets the thread's last error, and returns the status. */
int call__fail(int status, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Returns the reply's status, and leaves its cursor after that. reply may be NULL. */
int call__exchange(mpitrace_pvar_process process, const struct message *request,
                   struct message *reply);
/* Fails if the reply did not have the fields that were taken from it. */
int call__check(const struct message *reply);
int call__refuse_null(void);
/* The status of a read whose worst element has this quality. */
int call__status_of(uint64_t quality);
