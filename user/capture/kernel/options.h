/* What the user asked to have captured. */
#pragma once

#include <glib.h>
#include <sys/types.h>

#include "bpf/shared/maps.h"
#include "counters/list.h"

enum capture_mode {
    MODE_BUDGET,
    MODE_EXACT,
    MODE_SAMPLE,
};

enum recorder_choice {
    RECORDER_AUTO, /* probes where there is privilege, until they cost too much */
    RECORDER_PROBES,
    RECORDER_AGENT,
};

/* One function of a --pair, and where it has the handle. */
struct pair_function {
    const char *name;
    u8 position; /* of the argument, or RESULT_POSITION */
    bool by_value;
};

struct pair {
    const char *library; /* the start of its file name */
    struct pair_function make, free;
};

#define TRACE_RING_BYTES (16 << 20)

struct trace_options {
    struct trace_settings settings;
    bool has_list;
    const char *region_names[MAX_TRACED_REGIONS];
    u64 limit_bytes;  /* of each job's file */
    const char *path; /* in the folder where the records go */
    /* If set, it gets the bytes of each job's file, by the trace's id, and nothing is written. */
    bool (*send)(const char *id, const GByteArray *bytes, GError **error);
};

/* The ordinary user for whom a privileged session works. It traces no process of another's. */
struct owner {
    bool is_set;
    uid_t uid;
    double others_percent; /* what its counters may cost other processes */
};

#define AGENT_ALONE_FORMAT "Recorded by the agent alone, since %s."

struct capture_options {
    enum capture_mode mode;
    enum recorder_choice recorder;
    const char *without_bpf; /* for the report, if agents record because probes cannot */
    bool no_agent;           /* nothing is loaded into the job */
    char **early_command;    /* of `run`, if the agents could record it alone; else NULL */
    double budget_percent;
    bool only[FIRST_UNLISTED_ID + 1]; /* by function id; the last stands for all without a row */
    bool traces_node;                 /* see session/node_tracing.h */
    u8 user_share;                    /* of each of the node's maps, in percent; 0 for no limit */
    struct owner owner;
    bool no_profile;
    bool leaks;
    bool check_buffers;
    bool no_breakdown; /* by communicator, lateness and awaited operation */
    u32 stack_depth;   /* up to MAX_STACK_DEPTH */
    u32 stack_skip;    /* frames to leave out, from the caller up */
    enum pcontrol_dialect pcontrol;
    struct pair pairs[MAX_PAIRS];
    u32 max_sites; /* on the node; 0 for the default */
    u32 pair_count;
    struct counter_list counters;
    bool counts_by_task; /* as without BPF, so not by call or region */
    struct trace_options trace;
    u64 interval_ns; /* of epochs and checkpoints; 0 for the default */
};
