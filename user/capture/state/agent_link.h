/* The memory that the tracer shares with a process's agent, and with all those of a job. */
#pragma once

#include "agent/shared/segment.h"
#include "capture/state/state.h"

struct job_segment {
    struct job_tables *tables;
    int fd;
};

struct agent_link {
    struct rank_segment *segment;
    const struct job_segment *job;
    int fd;
    u64 opened_ns;
    const struct process *process; /* if the kernel counts its threads there; else NULL */
    bool is_mapped;                /* by the agent */

    /* The rest is for capture/agent/. */
    GHashTable *examined, *hooked; /* the places of mappings, and of functions */
    u32 hook_count, code_loads;
    bool has_hook[MAX_FUNCTIONS];
    bool is_bypassed;             /* by calls or markers that only probes see */
    u32 views[MAX_AGENT_THREADS]; /* for each of its threads, the one that mirrors it, plus 1 */
    u32 view_count;
    u64 cost_ns, earlier_cost_ns; /* the latter until it took over */
};

/* Whether the process is to have one, as far as it has come by now. */
bool agent_link__is_wanted(const struct tracee *tracee);
/* Sets the tracee's link, and errno on failure. */
bool agent_link__open(struct tracee *tracee);
void agent_link__close(struct tracee *tracee);
void agent_link__close_job(struct job *job);

/* The job can say anything, so this is bounded. */
u32 agent_link__thread_count(const struct agent_link *link);
/* Gives visit a copy of each repeat that has calls pending. */
void agent_link__visit_repeats(const struct agent_link *link,
                               void (*visit)(const struct repeat *repeat, u32 thread,
                                             void *context),
                               void *context);
/* A probe's hold lies within the agent's readings of the clock, and is none of the call's time. */
void agent_link__note_hold(const struct tracee *tracee, u32 tid, u64 held_ns);
