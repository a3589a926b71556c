/* What the files of capture/ share: the session, and its processes and jobs. */
#pragma once

#include <stdint.h>

#include "base/loops.h"
#include "capture/budget/reprobe.h"
#include "capture/kernel/catalog.h"
#include "capture/kernel/probe_set.h"
#include "capture/session/node_tracing.h"
#include "capture/session/session.h"
#include "capture/state/module_set.h"
#include "elf/hooks.h"
#include "mpi/launcher.h"
#include "mpi/library.h"

struct hit_costs {
    u64 call_ns, inside_ns, trap_ns, step_ns; /* as in struct probe_costs */
    u64 sample_ns;
};

struct others_ledger {
    u64 settled_ns;
    double debt_ns;
};

struct session {
    struct capture_options options;
    struct session_client client;
    struct kernel *kernel;
    struct catalog catalog;
    struct hit_costs costs;
    struct others_ledger others; /* the governor's, for processes that are not traced */
    struct calibration *calibration;
    struct sampler *sampler;
    struct discovery *discovery;
    struct gate *gate;
    overrides_finder *find_overrides; /* under the monitor, which wants every process; else NULL */
    struct counters *counters;
    struct trace *trace;
    struct ring_buffer *events;
    guint events_source;
    GArray *initialized; /* struct event, of ranks that are held at the end of MPI_Init */
    GSource *ticker;
    GPtrArray *tracees;
    GPtrArray *jobs;
    struct service *service;
    u64 created_ns, start_delay_ns; /* the latter, if a command waited for the session */
    u64 queue_round_ns;
    guint queue_turn;            /* the tracee whose queues are sampled next */
    GHashTable *shortfalls;      /* that the user has been told of */
    GHashTable *untraced_causes; /* a message for each job key */
    u64 untraced_processes;
    u32 last_tracee_id;
    bool saw_rank;
    const char *slurm_job; /* whose tasks are traced as they start; else NULL */
    const char *marker;    /* in the environment of the traced command; NULL under attach */
};

/* The probes on one process's MPI library. */
struct mpi_probes {
    struct probe_set *probes;
    GPtrArray *bindings;        /* modules whose Fortran entry points are among the probes */
    bool wanted[MAX_FUNCTIONS]; /* functions that the process can call */
    /* The governor's. */
    bool any_off;
    struct reprobe reprobe;
};

/* How far a job's epochs have come. */
struct epoch_clock {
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
    struct epoch_clock epoch_clock;
    GPtrArray *networks; /* struct network_meter; may be NULL */
    u64 emptied_ns;      /* when its last rank exited */
};

/* Where a process has the functions of one --pair. */
struct pair_probes {
    struct module *module; /* tracee.examined has the reference; NULL if none defines both */
    struct body probed[2]; /* of the first and second: the function itself, or its hook */
    const char *problem;   /* why calls may have gone unseen; else NULL */
};

/* A process that has a slot: a rank, or the command of `run`. */
struct tracee {
    struct session *session;
    pid_t pid;
    int pidfd;
    struct exit_notifier *exit_notifier;
    u32 tracee_id;
    struct process *process;
    struct space *space;
    struct module *library; /* NULL for a serial command: see serial.h */
    u64 command_start_ns;   /* if it is the command of `run` itself; else 0 */
    bool never_began_mpi;
    struct identity identity;
    struct overrides overrides;
    struct world world;
    const char *cpus;
    struct scheduling scheduling_before; /* its measured time began */
    u64 cost_before_ns;                  /* likewise */
    struct job *job;
    struct mpi_probes *mpi_probes;
    struct probe_set *pair_probes;
    struct pair_probes pairs[MAX_PAIRS];
    GArray *loader_links; /* int; NULL until its dlopen is probed */
    u32 displacements;    /* its space's, at the last look */
    struct marker_probes *markers;
    struct module_set examined; /* for bindings and pairs */
    struct ledger *ledger;
    struct queue_sampler *queues;
    struct subject *subject; /* while its variables can be read */
    struct sampling *sampling;
    struct buffer_check *buffers;
    struct epoch_totals *epoch_totals;
    struct network_meter *network;
    s32 local_ranks; /* how many ranks, itself included, are expected on its library */
    bool from_start; /* it waited for its probes, before its first call */
    bool has_agent;  /* so it waits for a look whenever it loads code that calls MPI */
    bool discovered;
    u64 next_rescan_ns;
    u32 return_sites;
    const char *layout_problem;  /* why some objects cannot be read; else NULL */
    bool exited, replaced;       /* replaced: it ran another program */
    bool has_unprobed_functions; /* that it might look up */
    bool was_off[MAX_FUNCTIONS], all_were_off;
    bool covered[MAX_FUNCTIONS]; /* functions that its library has, and that were selected */
    u64 left_ns;                 /* when measuring stopped, if it outlived that */
};
