/*
 * The memory that one process's agent shares with the tracer: a sealed file, sparse, which outlives
 * the process. The tracer believes nothing that it reads here.
 */
#pragma once

#include "agent/shared/guard_area.h"
#include "agent/shared/posix_files.h"
#include "agent/shared/posted.h"

#define SEGMENT_FILE_NAME "mpitrace-figures"
#define MAX_HOOKS 3072
#define MAX_AGENT_THREADS 1024
#define REPEAT_WAYS 4
#define REPEATS_PER_THREAD (128 + REPEAT_WAYS - 1)
#define AGENT_TRACE_EVENTS 32768
#define POLLED_REQUEST_BYTES 8192

enum hook_kind {
    HOOK_C,
    HOOK_FORTRAN,
    HOOK_UNCOUNTED,      /* the user has left the function out, but it outdates repeats */
    HOOK_MARKER_POINTER, /* the address is a variable, which is to lead to the agent's marker */
};

/* A function whose calls are to pass through the agent. */
struct hook {
    u64 address;
    u32 function, kind;
};

enum agent_state {
    AGENT_ABSENT, /* it has not mapped the segment */
    AGENT_RECORDING,
    AGENT_FAILED, /* so some calls pass it by */
};

/* The tracer writes these. */
struct agent_orders {
    struct settings settings;
    u32 hook_count;
    u32 hook_lists;                 /* the list starts afresh when code that was in it has gone */
    u32 discoveries, displacements; /* how often the layout was read, and code was replaced */
    u32 probe_ns;                   /* what the probes add to a call, while they are on */
    u32 timing_ppm;                 /* the share of time that clocking repeats may take */
    u32 files_ppm;                  /* likewise counting I/O outside MPI; 0 if that is not wanted */
    u8 is_exact;
    u8 is_recorder; /* the record is made from the agent's figures */
    u8 may_become_recorder;
    u8 reports_exit; /* since nothing in the kernel does */
    u8 has_cycle_counter;
    u8 is_dismissed;
    u8 has_library;
};

/* What a thread that waits at the gate wants to know. */
struct agent_question {
    u32 asked, answered; /* tickets */
    u32 kind;            /* an enum event_kind, or one of those below */
    u32 argument_count;  /* the answer to EVENT_PCONTROL_SITE */
    u64 address, value;
    struct unwind_step step; /* the answer to EVENT_UNWIND */
};

enum {
    QUESTION_IS_HOT = 100, /* should the agent take over? */
    QUESTION_RING_IS_FULL,
    QUESTION_EXITING, /* value is the exit status */
};

/* In picoseconds. */
struct agent_costs {
    u32 call_ps;     /* through the call model */
    u32 clocking_ps; /* of a repeat */
};

#define REPEAT_HAS_FRAME 1 /* in open_sp, once another call has been made within it */

struct agent_thread {
    /* The repeat in progress, while open_sp is not 0. */
    u64 open_sp; /* the caller's */
    u32 open_repeat;
    s32 open_tag;
    u64 open_requests;
    u32 open_request_count;
    u32 tick;                         /* the coarse clock at reading_ns */
    u64 reading_ns, reading_cycles;   /* when it last read the fine one */
    u32 posted_lock, shared_requests; /* how many of the posted ones are */
    u64 send_clock_ns; /* set by each call of the model, and advanced by each repeated send */
    u64 estimated_ns;
    u64 held_ns; /* by probes, which the tracer adds to */
    struct thread_view view;
    struct repeat repeats[REPEATS_PER_THREAD];
    struct posted posted[POSTED_PER_THREAD];
    u64 polled_requests[POLLED_REQUEST_BYTES / sizeof(u64)];
};

static inline const struct repeat *agent_thread__open_repeat(const struct agent_thread *thread)
{
    return &thread->repeats[thread->open_repeat % REPEATS_PER_THREAD];
}

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): each side has its own cache lines */
struct rank_segment {
    struct agent_orders orders;
    struct agent_question question;
    u32 state;
    u32 was_unmappable;
    u32 code_loads; /* how often it has come to the gate for new code */
    u32 threads_used;
    u32 tick_ns;
    u32 moving_calls; /* from a batch to the tables; lost if the process is killed meanwhile */
    struct agent_costs costs;
    u64 cost_ps;
    u64 voluntary_switches, involuntary_switches; /* at its exit, of threads that have ended too */
    u64 estimated_overlap_ns, busiest_worker_estimate_ns;
    u64 trace_written;
    _Alignas(64) u64 trace_read;
    _Alignas(64) struct process process;
    struct hook hooks[MAX_HOOKS];
    struct trace_event trace[AGENT_TRACE_EVENTS];
    struct posix_files posix;
    struct agent_thread threads[MAX_AGENT_THREADS];
    struct rank_tables tables;
    struct guard_area guard;
};

static inline u64 repeat__cost_ps(const struct repeat *repeat, struct agent_costs costs)
{
    return (u64)repeat->batch.calls * repeat->cost_ps +
           (u64)repeat->batch.clocked * costs.clocking_ps;
}
