/* What a session's user gives it, and gets back. */
#pragma once

#include <sys/types.h>

#include "record/record.h"

/* Names the tracer in the environment of the command, and so of tasks that a daemon starts. */
#define SESSION_MARKER_VARIABLE "MPITRACE_RUN"

struct session_client {
    /* Each takes over the record. */
    void (*job_ended)(struct record *record, void *context);
    void (*snapshot_taken)(struct record *record, void *context);
    void *context;
    struct service *service; /* where ranks' variables go; if NULL, the session has its own */
    /* Every interval, for each running job, until it returns false. May be NULL. */
    bool (*checkpoint_taken)(struct record *record, void *context);
};

/* What was agreed for one process, in place of the session's options. */
struct overrides {
    u64 ticket;            /* comes back in the job's record; 0 if nobody asked for it */
    double budget_percent; /* 0 for the session's */
    bool exact;
};

typedef struct overrides overrides_finder(pid_t pid, void *context);

struct node_health {
    u64 files_examined, scans;
    u64 refused_processes;
    u64 lost_events;
    unsigned jobs, processes, probed_libraries;
    bool scanning;
};
