/*
 * The session, its jobs and its processes: what they are, and what several subsystems must know of
 * them. Each subsystem keeps the rest behind a pointer whose type only it defines.
 */
#pragma once

#include <stdint.h>
#include <stdio.h>

#include "base/loops.h"
#include "base/turns.h"
#include "capture/kernel/catalog.h"
#include "capture/kernel/probe_set.h"
#include "capture/state/client.h"
#include "capture/state/module_set.h"
#include "mpi/launcher.h"
#include "mpi/library.h"

struct session {
    struct capture_options options;
    struct session_client client;
    overrides_finder *find_overrides; /* under the monitor, which wants every process; else NULL */
    const char *slurm_job;            /* whose tasks are traced as they start; else NULL */
    const char *marker;       /* in the environment of the traced command; NULL under attach */
    const char *clock_source; /* the kernel's, once an agent has needed it */
    struct settings settings;
    struct kernel *kernel;
    GArray *commands; /* the pids that are followed */
    struct catalog catalog;
    struct probe_costs costs; /* in a process that is alone on its library */
    GPtrArray *tracees, *jobs;
    GSource *ticker;
    u64 created_ns, start_delay_ns; /* the latter, if a command waited for the session */
    bool saw_rank;
    bool calibration_is_due;

    struct calibration *calibration;
    struct counters *counters;
    struct discovery *discovery;
    struct events *events;
    struct gate *gate;
    struct others_ledger *others_ledger;
    struct profiler *profiler;
    struct sampler *sampler;
    struct service *service;
    struct system_calls *system_calls;
    struct trace *trace;
    struct turns *turns;
    struct untraced *untraced;
};

struct job {
    const char *key;
    uid_t owner;
    u64 events_lost_before, untraced_before;
    struct record *record; /* holds only the notes so far */
    GPtrArray *tracees;
    u64 emptied_ns; /* when its last rank exited */
    u64 next_checkpoint_ns;
    bool awaits_turn;   /* for its end or a checkpoint */
    u64 stalls_paid_ns; /* the moment by which the looks at its stalled ranks are paid for */

    struct epoch_clock *epoch_clock;
    struct job_segment *segment;
    GPtrArray *networks; /* struct network_meter; may be NULL */
};

/* Which calls a process's figures cover. Only probes/ writes this. */
struct coverage {
    bool covered[MAX_FUNCTIONS]; /* functions that its library has, and that were selected */
    bool was_off[MAX_FUNCTIONS], all_were_off;
    bool any_off;                /* now */
    bool has_unprobed_functions; /* that it might look up */
};

/* What lifecycle/inspect.c has found in a process. */
struct inspection {
    struct module_set examined; /* for bindings and pairs */
    u64 next_rescan_ns;
    bool awaits_turn;           /* for a rescan */
    bool new_code_waits;        /* during this rescan, so that none of it has run */
    bool discovered;            /* the layout of MPI's objects */
    const char *layout_problem; /* why some of those cannot be read; else NULL */
    /* As its measured time began. */
    const char *cpus;
    struct scheduling scheduling_before;
    u64 cost_before_ns;
};

/* A process that has a slot: a rank, or the command of `run`. */
struct tracee {
    struct session *session;
    struct job *job;
    pid_t pid;
    u32 id;
    struct process *process;
    struct space *space;
    struct module *library; /* NULL for a serial command: see lifecycle/serial.h */
    struct identity identity;
    struct overrides overrides;
    struct world world;
    s32 local_ranks;      /* how many ranks, itself included, are expected on its library */
    u64 command_start_ns; /* if it is the command of `run` itself; else 0 */
    u64 left_ns;          /* when measuring stopped, if it outlived that */
    bool from_start;      /* it waited for its probes, before its first call */
    bool has_agent;       /* so it waits for a rescan whenever it loads code that calls MPI */
    bool by_agent;        /* which is its recorder, in place of probes */
    bool never_began_mpi;
    bool exited, replaced; /* replaced: it ran another program */
    FILE *io;              /* in /proc, for a command without BPF; else NULL */
    struct coverage coverage;
    struct inspection inspection;

    struct agent_link *agent; /* NULL unless its agent counts calls */
    struct buffer_check *buffers;
    GHashTable *earlier_files;
    struct epoch_totals *epoch_totals;
    struct exit_notifier *exit_notifier;
    struct governed *governed;
    struct last_usage *last_usage;
    struct marker_probes *markers;
    struct mpi_probes *mpi_probes;
    struct network_meter *network;
    struct pair_probes *pairs;
    struct rank_profile *profile;
    struct python *python; /* NULL unless it has one */
    struct python_places *python_places;
    struct queue_sampler *queues;
    struct reloads *reloads;
    struct sampling *sampling;
    struct stall_watch *stall;
    struct subject *subject;             /* while its variables can be read */
    struct task_counters *task_counters; /* of -e, where there is no BPF */
};

/* In the user's turn, where users share the session; else at once. */
void session__do_in_turn(struct session *session, uid_t user, struct turn turn);

/* The live tracee with this pid, or NULL. */
struct tracee *tracee__find(const struct session *session, pid_t pid);
/* A process may map the library and never use it, as a rank's helper programs do. */
bool tracee__is_rank(const struct tracee *tracee);
double tracee__budget_percent(const struct tracee *tracee);
/* When the tracee's figures end: at its exit, when it was frozen, or now. */
u64 tracee__last_ns(const struct tracee *tracee);
/* Interned; the number, if the user has no name. */
const char *tracee__user_name(const struct tracee *tracee);
