/* What the files of capture/ share: the session, and its processes and jobs. */
#pragma once

#include <stdint.h>

#include "base/loops.h"
#include "capture/catalog.h"
#include "capture/module_set.h"
#include "capture/probe_set.h"
#include "capture/session.h"
#include "capture/trials.h"
#include "capture/watch.h"
#include "mpi/launcher.h"
#include "mpi/library.h"

struct hit_costs {
    u64 call_ns;         /* entry and return */
    u64 stepped_call_ns; /* where the kernel must single-step the probed instruction */
    u64 sample_ns;
};

struct session {
    struct capture_options options;
    struct session_client client;
    struct kernel *kernel;
    struct guardian *guardian;
    struct catalog catalog;
    struct hit_costs costs;
    struct calibration *calibration;
    struct sampler *sampler;
    struct watch *watch;
    struct counters *counters;
    struct trace *trace;
    struct ring_buffer *events;
    guint events_watch;
    GSource *ticker;
    GPtrArray *tracees;
    GPtrArray *jobs;
    GPtrArray *scopes;
    GHashTable *neighbors; /* by pid, the struct guards of processes that are no tracees yet */
    struct space *last_space;
    struct service *service;
    u64 queue_round_ns;
    guint queue_turn;       /* the tracee whose queues are sampled next */
    GHashTable *shortfalls; /* that the user has been told of */
    u64 untraced_processes;
    u32 last_serial;
    bool saw_rank;
    const char *slurm_job; /* whose tasks are traced as they start; else NULL */
    const char *marker;    /* in the environment of the traced command; NULL under attach */
};

/* The probes on one MPI library, and the processes that they trap. */
struct scope {
    struct module *library;
    pid_t pid; /* or ALL_PROCESSES */
    struct probe_set *probes;
    GPtrArray *bindings; /* modules whose Fortran entry points are among the probes */
    GPtrArray *tracees;
    bool wanted[MAX_FUNCTIONS]; /* functions that its processes can call */
    /* The governor's. */
    bool any_off, abandoned;
    struct trials trials;
};

/* How far a job's epochs have come. */
struct pace {
    u64 origin_ns;
    u64 intervals; /* that have ended */
    u32 doublings; /* of an epoch's length, which begins as one interval */
    u64 next_checkpoint_ns;
};

struct job {
    const char *key;
    uid_t owner;
    u64 events_lost_before, untraced_before;
    struct record *record; /* holds only the notes so far */
    GPtrArray *tracees;
    struct pace pace;
    GPtrArray *networks; /* struct network_watch; may be NULL */
    u64 emptied_ns;      /* when its last rank exited */
};

/* A process that has a slot: a rank, or a bystander. */
struct tracee {
    struct session *session;
    pid_t pid;
    int pidfd;
    struct exit_watch *exit_watch;
    u32 serial;
    struct process *process;
    struct space *space;
    struct module *library; /* NULL for a serial command: see serial.h */
    u64 command_start_ns;   /* if it is the command of `run` itself; else 0 */
    bool never_began_mpi;
    struct identity identity;
    struct terms terms;
    struct world world;
    const char *cpus;
    struct scheduling scheduling_before; /* its measured time began */
    struct job *job;                     /* NULL for a bystander */
    struct scope *scope;
    struct probe_set *pair_probes;
    int finalize_link; /* in place of return probes: see filters.h */
    struct marker_probes *markers;
    struct guards *guards;
    struct module_set examined; /* for bindings and pairs */
    struct account *account;
    struct queue_watch *queues;
    struct subject *subject; /* while its variables can be read */
    struct sampling *sampling;
    struct buffer_check *buffers;
    struct history *history;
    struct network_watch *network;
    s32 company;     /* how many ranks, itself included, are expected on its library */
    bool from_start; /* its probes were in place before its first call */
    bool discovered;
    const char *layout_problem; /* why some objects cannot be read; else NULL */
    bool exited, replaced;      /* replaced: it ran another program */
    bool was_off[MAX_FUNCTIONS], all_were_off;
    bool reached[MAX_FUNCTIONS]; /* functions that it could call at the last look */
    bool covered[MAX_FUNCTIONS]; /* functions that its library has, and that were selected */
    u64 left_ns;                 /* when measuring stopped, if it outlived that */
};
