/*
 * The data model: what one job did on one node, or on several once merged.
 *
 * A const char * is interned (g_intern_string) and may hold any bytes. Arrays are never NULL.
 * A member is saved, loaded and freed through its row in record/schema.c.
 */
#pragma once

#include <glib.h>

#include "base/frame.h"
#include "base/loops.h"
#include "record/breakdown.h"
#include "record/builds.h"
#include "record/file_use.h"
#include "record/profile.h"
#include "record/series.h"
#include "record/stall.h"
#include "record/timeline.h"

#define RANK_UNKNOWN (-1) /* no rank or peer, or one that could not be resolved */
#define RANK_ANY (-2)     /* MPI_ANY_SOURCE */
#define TAG_NONE (-1)
#define TAG_ANY (-2)

#define RECORD_MAX_RANKS (1 << 24) /* that a job in a file may have */

/* Only the span from the first to the last bucket in use; NULL is an empty histogram. */
struct histogram {
    u8 first;
    u8 length;
    u64 counts[];
};

struct histogram *histogram__new(const u64 buckets[HISTOGRAM_BUCKETS]);
void histogram__add_to(const struct histogram *histogram, u64 buckets[HISTOGRAM_BUCKETS]);
/* The least value that falls into the bucket. */
u64 histogram__bucket_start(unsigned bucket);

/* Innermost frame first, inlined frames included. Interned; NULL is an unknown place. */
struct stack {
    u32 depth;
    struct frame frames[];
};

const struct stack *stack__intern(const struct frame *frames, u32 depth);

struct call {
    const char *name;
    const char *class_name; /* "p2p", "wait", "collective", "rma", "io", "init", ... */
    struct figures figures;
    struct histogram *latency_ns;
    struct histogram *message_bytes;
};

struct site {
    const char *call;
    const struct stack *stack;
    struct figures figures;
};

/* Point-to-point messages sent to one world rank. */
struct peer {
    s32 rank; /* RANK_UNKNOWN collects those that could not be resolved */
    u64 messages;
    u64 bytes;
};

/* The messages that one line sent to one rank, or the receives that it posted for one. */
struct route {
    s32 peer;    /* a world rank; RANK_ANY for receives whose sender is unknown */
    u64 comm_id; /* 0 if unknown */
    u64 messages;
    u64 tags; /* the union of their tag_bits */
    /* Of sends. The times only order them, and are 0 if they cannot. */
    const char *call;
    const struct stack *stack;
    u64 first_ns, last_ns;
};

struct open_call {
    const char *name; /* NULL if the rank was in no call */
    const struct stack *stack;
    s32 peer; /* a world rank, RANK_ANY or RANK_UNKNOWN */
    s32 tag;
    u64 elapsed_ns;
    bool began_before_attach; /* so elapsed_ns is a lower bound */
    bool may_repeat; /* only samples saw it, which cannot tell one call from several in a row */
};

/* The handles of one kind. */
struct handle_use {
    const char *kind;
    bool tracked; /* false if a function that makes or frees them was unprobed for a time */
    u64 made;
    u64 freed;
    u64 peak;
    struct histogram *lifetime_ns; /* for requests, from post to completion */
};

/* Handles made at one place and still live. */
struct leak {
    const char *kind;
    const char *call;
    const struct stack *stack;
    u64 count;
    u64 made;       /* all that this place made, the freed ones too */
    u64 bytes;      /* for memory; else 0 */
    bool uncertain; /* shared requests leaked, and this is only one of the possible places */
};

struct finding {
    const char *kind; /* "double_free", "receive_freed_while_active", ... */
    bool is_error;    /* else a note: legal, but often a mistake */
    const char *call;
    const struct stack *stack;
    const char *origin_call; /* what made or posted the object; may be NULL */
    const struct stack *origin_stack;
    u64 count;
    const char *detail; /* such as a message's ranks and tag; may be NULL */
};

/* How much --check-buffers covered. A buffer counts each time that it is posted. */
struct buffer_coverage {
    bool checked;
    u64 buffers, bytes;
    u64 unchecked_buffers, unchecked_bytes; /* whose bytes could not be located */
    u64 send_buffers, send_bytes;
    u64 compared_buffers, compared_bytes; /* of the send buffers */
    u64 watched_buffers, watched_bytes;   /* by a watchpoint, for some of their time in flight */
    u64 partial_watches;                  /* of the program's own */
    const char *watchpoint_problem;       /* why some or all watchpoints were lacking; or NULL */
};

#define LOSS_GAPS "gaps" /* times that tracing stopped and began again */

struct loss {
    const char *kind; /* "call_sites", "peers", "handles", "events", ... */
    u64 count;
};

/* The whole process, up to its exit or the tracer's leaving. */
struct resources {
    bool known;
    u64 user_ns, system_ns;
    u64 peak_memory_bytes; /* 0 if unknown */
    u64 minor_faults, major_faults;
    u64 voluntary_switches, involuntary_switches;
    u64 read_bytes, written_bytes; /* through read and write calls */
    bool switches_unknown;
    u64 peak_threads; /* 0 if unknown */
    const char *cpus; /* the affinity list, such as "0-3" */
};

/* Of all a rank's threads, from the return of MPI_Init or the attach. */
struct scheduling {
    bool known;
    u64 running_ns;
    u64 runnable_ns; /* ready to run, but waiting for a CPU */
};

struct interface {
    const char *name;
    u64 sent_bytes, received_bytes;
};

/* All traffic of a network namespace during the job. One of the ranks in it holds this. */
struct network {
    bool known;
    u64 sent_bytes, received_bytes; /* over all interfaces but loopback */
    GArray *interfaces;             /* struct interface, those with any traffic */
};

struct overhead {
    u64 probe_hits;
    u64 samples;
    u64 cost_ns;  /* hits and samples times their measured costs, and waits for the tracer */
    u64 delay_ns; /* waiting for the tracer before its wall time began; 0 if unknown */
};

/* What a counter counted within one MPI function. */
struct counter_share {
    const char *call;
    u64 value;
};

/* A perf event, over all of a rank's threads. */
struct counter {
    const char *name;
    const char *unavailable; /* why it has no figures; else NULL */
    u64 total;
    u64 in_mpi;
    bool partial;         /* some calls were not probed, so in_mpi and calls are lower bounds */
    bool scaled;          /* it took turns with other events, so the figures are estimates */
    double counted_share; /* of the time, if scaled */
    bool lost_readings;   /* so every figure is a lower bound; not saved: see rank__mark_counters */
    GArray *calls;        /* struct counter_share; empty in a region */
};

/* A part of the program that it named itself. Figures include those of the regions within. */
struct region {
    const char *path; /* "outer/inner" */
    const char *name; /* "inner" */
    u32 depth;        /* 0 at the top */
    u64 entries;
    u64 wall_ns; /* like all its figures, summed over the threads that entered it */
    u64 mpi_ns;
    u64 user_ns, system_ns;
    bool unclosed;      /* it was still open when its thread or the measurement ended */
    bool partial;       /* it went unprobed for a time, so every figure is a lower bound */
    bool calls_partial; /* some calls were not probed, so mpi_ns is a lower bound */
    bool mpi_estimated; /* mpi_ns includes estimated time */
    GArray *calls;      /* struct call, without histograms */
    GArray *counters;   /* struct counter */
};

/* A moment that the program named. */
struct tag {
    const char *name;
    u64 count;
    u64 first_ns, last_ns; /* since the rank's wall_ns began */
    bool partial;          /* it went unprobed for a time */
};

/* The longest that samples found Open MPI's two queues for one peer. */
struct queue {
    const char *comm; /* its name, or "#" and its Fortran handle */
    s32 peer;         /* a world rank, RANK_ANY or RANK_UNKNOWN */
    u64 most_unexpected, most_posted;
};

struct queue_samples {
    u64 count;              /* 0 if the queues could not be read */
    u64 unexpected, posted; /* over all queues, at the last sample */
};

enum rank_end {
    END_RUNNING, /* the tracer left first, or this is a snapshot */
    END_EXITED,
    END_SIGNALLED,
};

extern const char *const rank_end_names[];

struct rank {
    s32 rank;
    const char *host;
    u32 pid;
    const char *program; /* the executable's name */
    const char *command;
    u64 start_unix_ns; /* when wall_ns began */
    u64 wall_ns;
    u64 tracing_ns; /* the part of that which probes took, and which no other time includes */
    u64 mpi_ns;     /* measured, with any thread in MPI but a progress thread */
    u64 mpi_sampled_ns;
    u64 mpi_sampled_error_ns;
    u64 file_wait_ns; /* the part of mpi_ns spent waiting for ranks in collective file calls */
    u64 progress_ns;  /* that a progress thread spent in MPI */
    u32 mpi_threads;  /* the most threads at a time that had called MPI */
    bool saw_init;
    bool began_finalize; /* read it through rank__began_finalize */
    bool saw_finalize;   /* return */
    bool trace_was_off;  /* by the program's wish, so calls and their time are missing */
    bool by_agent;       /* the agent recorded it; else probes did */
    enum rank_end end;
    s32 end_code; /* the exit status or the signal */
    struct open_call open_call;
    struct stall stall;
    struct resources resources;
    struct scheduling scheduling;
    struct network network;
    struct series series;
    struct rank_trace timeline;
    struct overhead overhead;
    struct queue_samples queue_samples;
    GArray *queues; /* struct queue; only the longest */
    struct buffer_coverage buffers;
    GArray *calls;    /* struct call */
    GArray *sites;    /* struct site; one place may stand several times */
    GArray *peers;    /* struct peer */
    GArray *handles;  /* struct handle_use */
    GArray *leaks;    /* struct leak; filled only if the record's leaks_listed is set */
    GArray *findings; /* struct finding */
    GArray *losses;   /* struct loss */

    /* struct route. Emptied by unreceived__find, once the job's ranks have come together. */
    GArray *sends, *receives;
    bool routes_are_whole;

    GArray *communicators;      /* struct communicator */
    bool communicators_partial; /* calls on those that are not predefined went unattributed */
    GArray *awaited;            /* struct awaited */

    GArray *regions;  /* struct region; each is followed by those within it */
    GArray *tags;     /* struct tag */
    GArray *counters; /* struct counter */

    struct profile profile;
    GArray *files; /* struct file_use */
};

/* Set only by window__cut, and never saved. The times count from the origin. */
struct window {
    bool is_set;
    u64 origin_unix_ns;
    u64 from_ns, to_ns;
};

/* Whom the tracer made a record for. Only the uid is saved. */
struct origin {
    u32 uid, gid;
    u64 ticket;
};

struct record {
    struct origin origin;
    struct output *open_trace; /* lent by the tracer; not saved */
    const char *job_id;        /* the scheduler's or launcher's id, for people */
    const char *job_key;       /* equal in the records of one job, and in no others */
    const char *command;
    const char *user;
    u32 size;            /* of MPI_COMM_WORLD; 0 if unknown */
    const char *library; /* "Open MPI", "MPICH", "MPI standard ABI" or "unknown MPI" */
    const char *library_path;
    const char *tracer_version;
    const char *mode;      /* "budget", "exact" or "sample" */
    double budget_percent; /* in budget mode */
    u64 probe_cost_ns;     /* of one call, as measured on the node */
    bool serial;           /* no MPI was seen: the one rank is the command itself */
    bool has_elder;        /* a job that began earlier is still being traced; not saved */
    struct window window;
    bool leaks_listed;
    u64 suppressed_leaks; /* handles that a suppression file took out of the ranks' lists */
    u64 suppressed_findings;
    const char *node_list; /* all the job's nodes, as Slurm writes them; NULL if unknown */
    u32 node_count;        /* 0 if unknown */
    GPtrArray *seen_nodes; /* that list's names for those that the ranks here ran on */
    GPtrArray *unprobed;   /* classes and functions left out by default or by choice */
    GPtrArray *notes;      /* sentences for the reader, such as why bytes are unavailable */
    GArray *builds;        /* struct build */
    GPtrArray *ranks;      /* struct rank, sorted by world rank */
};

struct rank *rank__new(void);
void rank__free(struct rank *rank);
/* Adds to the rank's loss of this kind; a count of 0 adds nothing. */
void rank__add_loss(struct rank *rank, const char *kind, u64 count);
bool rank__has_lost(const struct rank *rank, const char *kind);
/* Marks the counters that lack counts: by the rank's losses, or in a region that an agent kept. */
void rank__mark_counters(struct rank *rank);
/* The wall time without tracing: the whole of which time in MPI is a share. */
u64 rank__own_ns(const struct rank *rank);
/* Whether it entered MPI_Finalize, which it may never have left. */
bool rank__began_finalize(const struct rank *rank);

struct record *record__new(void);
void record__free(struct record *record);
/* Takes over the rank, and keeps the ranks sorted. */
void record__add_rank(struct record *record, struct rank *rank);
/* NULL if the record lacks it. */
const struct rank *record__find_rank(const struct record *record, s32 number);
/* For code that appends many ranks to the array itself. */
void record__sort_ranks(struct record *record);
/* If the ranks ran different commands, makes the record's "a : b", in the order of the ranks. */
void record__join_commands(struct record *record);
/* Adds the sentence unless the record has it already. */
void record__add_note(struct record *record, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* A run of consecutive world ranks. */
struct rank_range {
    u32 first, last;
};

GArray *rank_ranges__new(void);
/* Appends to ascending ranges; a repeat of the last rank, or an unknown one, adds nothing. */
void rank_ranges__add(GArray *ranges, s32 rank);
bool rank_ranges__contain(const GArray *ranges, s32 rank);
/* The ranks of the job that the record lacks, as a new array of struct rank_range. */
GArray *record__missing_ranks(const struct record *record);

/* A new array of the names of the job's nodes that the record lacks; NULL if they are unknown. */
GPtrArray *record__missing_nodes(const struct record *record);
/* -1 if unknown. It may be known where the names are not. */
s64 record__count_missing_nodes(const struct record *record);

/* Every rank of the job was seen from init to finalize; a serial command, to its exit. */
bool record__is_complete(const struct record *record);

/* Writes to a temporary name and renames, so a failure leaves an existing file as it was. */
bool record__save(const struct record *record, const char *path, GError **error);
/* What record__save would write; or NULL. */
GBytes *record__to_bytes(const struct record *record);
/* Finds out ahead of time whether record__save can write there. Leaves nothing behind. */
bool record__check_writable(const char *path, GError **error);
struct record *record__load(const char *path, GError **error);
/* Reads no more than the header line, so the result has no ranks. */
struct record *record__load_header(const char *path, GError **error);

typedef struct record record_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(record_t, record__free)
