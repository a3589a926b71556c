/* One run of the tracer. It does its work from GLib's default main context. */
#pragma once

#include <sys/types.h>

#include "capture/kernel/options.h"
#include "record/record.h"

/* Names the tracer in the environment of the command, and so of tasks that a daemon starts. */
#define SESSION_MARKER_VARIABLE "MPITRACE_RUN"

struct session;

struct session_client {
    /* Each takes over the record. */
    void (*job_ended)(struct record *record, void *context);
    void (*snapshot_taken)(struct record *record, void *context);
    void *context;
    struct service *service; /* where ranks' variables go; if NULL, the session has its own */
    /* Every interval, for each running job, until it returns false. May be NULL. */
    bool (*checkpoint_taken)(struct record *record, void *context);
};

/* Names the capabilities that are missing, if any are. */
bool session__check_privilege(GError **error);

struct session *session__new(const struct capture_options *options,
                             const struct session_client *client, GError **error);

/* Traces every MPI process among a process that has yet to start and its descendants. */
bool session__follow(struct session *session, pid_t pid, const char *marker, GError **error);
/* Also gives that process a record of its own, if it starts no MPI process. */
void session__follow_serial(struct session *session, pid_t pid, char **command);
/* Each pid_t is a running rank, or a launcher for every rank below it. */
bool session__attach(struct session *session, const GArray *pids, GError **error);
/* Traces the ranks that a Slurm job has on this node, and those that it starts later. */
bool session__attach_slurm_job(struct session *session, const char *id, GError **error);

struct session_status {
    unsigned ranks; /* that are running */
    u64 calls;
    u64 wall_ns, mpi_ns; /* summed over those ranks */
    bool estimated;
};

struct session_status session__status(const struct session *session);

/* Gives the client a record of each running job so far. */
void session__snapshot(struct session *session);
/* Stops measuring, and ends every job that is left. */
void session__finish(struct session *session);
/* Returns once every probe is off. */
void session__free(struct session *session);
