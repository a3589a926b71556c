/* The maps' keys and values and the events: all that the BPF programs share with user space. */
#pragma once

#include "bpf/shared/breakdown_types.h"
#include "bpf/shared/buffer_notes.h"
#include "bpf/shared/code_tag.h"
#include "bpf/shared/exit_rule.h"
#include "bpf/shared/file_types.h"
#include "bpf/shared/layout.h"
#include "bpf/shared/marks.h"
#include "bpf/shared/python.h"
#include "bpf/shared/route_types.h"
#include "bpf/shared/shares.h"
#include "bpf/shared/trace_events.h"
#include "bpf/shared/unwind_rule.h"

#define MAX_THREADS 16384
#define MAX_CODE_RANGES 32
#define MAX_PAIRS 4
#define MAX_BRIEF_ELEMENTS (1 << 18) /* that a collective copies or reduces in milliseconds */
#define MAX_TRACKED_KINDS (HANDLE_PAIR + MAX_PAIRS)
#define MAX_SAMPLE_STACK_BYTES (24 * 1024)

/* Hits that belong to no function are counted under this id. */
#define NO_FUNCTION 0

/* Ids at the top of the range, for functions that are not MPI's. */
#define CALIBRATION_FUNCTION (MAX_FUNCTIONS - 1)
#define MARKER_FUNCTION (CALIBRATION_FUNCTION - 1)
#define WATCH_FUNCTION (MARKER_FUNCTION - 1)
#define FIRST_PAIR_FUNCTION (WATCH_FUNCTION - 2 * MAX_PAIRS) /* make, free, make, ... */

/* What a probe's attach cookie holds. parser/facts.h explains the fields of entries and exits. */
union probe_cookie {
    struct {
        u64 function : 10;
        u64 link : 10; /* differs between links, which overlap while one replaces another */
        u64 single_stepped : 1;
        u64 fortran : 1;
        u64 shared : 1; /* an exit that other functions have too */
        u64 leaves : 1; /* an entry's: the function may jump on to another MPI function */
        u64 from_fp : 1;
        u64 condition : 5;
        u64 result_kind : 2;
        s64 frame_bytes : 16;
        s64 detail : 16; /* an entry's saved_fp_at, an exit's result, a marker's operation */
    };
    u64 value;
};

/* A --pair function's rule has these in place of a transfer and an action. */
enum pair_flag {
    PAIR_FUNCTION = 1 << 0,
    PAIR_BY_VALUE = 1 << 1, /* the argument is the handle itself, not a pointer to it */
};
#define RESULT_POSITION MAX_ARGUMENTS /* where a rule finds the return value */

enum pcontrol_dialect {
    PCONTROL_OFF,
    PCONTROL_MPILEAKS,
    PCONTROL_IPM,
    PCONTROL_MPIP,
};

/* Fixed at load time, so the verifier drops the code of features that are off. */
struct settings {
    u32 tracer_pid;
    u32 pid_namespace; /* the tracer's, by inode number; every pid here is as seen from it */
    u32 stack_depth;   /* frames to a site */
    u32 max_sites;     /* for the loader; 0 for the default */
    u8 traces_node;    /* for the loader, which makes the monitor's maps smaller */
    u8 user_share;     /* in percent, as shares.h has it; 0 for no limit */
    u8 only_lifecycle; /* no call but those that start and end MPI will be probed */
    u8 no_profile;     /* for the loader */
    u8 leaks;
    u8 breakdown;
    u8 pcontrol;
    u8 check_buffers;
    u8 counter_events;
    u8 counters_pinned; /* for want of a way to read for how long each was counted */
    struct trace_settings trace;
};

enum loss_kind {
    LOSS_FUNCTIONS,
    LOSS_SITES,
    LOSS_PEERS,
    LOSS_COMMUNICATORS,
    LOSS_COLLECTIVES,
    LOSS_WAITS,
    LOSS_HANDLES,
    LOSS_REQUEST_ARRAYS,
    LOSS_FINDINGS,
    LOSS_NESTING,
    LOSS_THREADS,
    LOSS_SAMPLES,
    LOSS_STACKS,
    LOSS_REGIONS,
    LOSS_COUNTERS,
    LOSS_COUNTER_TABLE,
    LOSS_BUFFER_CALLS,
    LOSS_BUFFER_ACCESSES,
    LOSS_BUFFER_OVERLAPS,
    LOSS_READS,
    LOSS_ROUTES,
    LOSS_EVENTS,
    LOSS_KIND_COUNT
};

enum code_role {
    CODE_OTHER,
    CODE_LIBRARY,
    CODE_WRAPPER, /* may hold bindings; the unwind step of each address says whether it does */
    CODE_APPLICATION,
};

struct code_range {
    u64 start, end;
    union {
        u64 role;
        u64 tag;
    };
};

struct handle_totals {
    u64 made, freed;
    u64 peak, inverted_trough; /* user space zeroes these as it takes them for watermarks */
    u64 taken_peak;            /* the highest that it took */
    u64 aliases;               /* live entries beyond a handle's first slot */
    u64 lifetime_ns[HISTOGRAM_BUCKETS];
};

/* Summed over a process's threads as each exits. */
struct exit_usage {
    u64 user_ticks_ns, system_ticks_ns, runtime_ns;
    u64 minor_faults, major_faults, voluntary_switches, involuntary_switches;
    u64 read_bytes, written_bytes, peak_pages;
    u64 held_switches; /* of any thread: involuntary ones that it made while it was held */
    u64 running_ns, runnable_ns; /* as in schedstat, so without the earlier threads */
    u32 earlier_threads_added;
    s32 wait_status;
};

/* What the probes cost in one process, as the tracer has measured it. */
struct probe_costs {
    u32 call_ns;   /* an entry and an exit */
    u32 inside_ns; /* the part of that which lies between their readings of the clock */
    u32 trap_ns;   /* a hit at which the program has nothing to do */
    u32 step_ns;   /* more for an instruction that is single-stepped */
};

/* One traced process. User space maps the table of them, and hands out its slots. */
struct process {
    u32 tracee_id;     /* keys the other maps; never reused, and 0 in a free slot */
    u8 frozen;         /* its probes are going on or coming off, and nothing is measured */
    u8 counts_unsplit; /* but for the totals of its perf events, since its agent has taken over */
    u8 needs_rescan;   /* it has mapped code that the tracer has not seen */
    u8 unlisted;       /* MPI_Pcontrol turned the leak list off */
    u8 sampled, profiled;
    u8 without_mpi;       /* the command of `run`, while it has no MPI library */
    u8 unwind_steps_full; /* so asking for another is of no use */
    u8 return_sites_full; /* likewise */
    u8 refuses_holds;     /* those that can recur, as they have used up its budget */
    u8 has_unseen_exits;  /* so only samples can find all of its time in MPI */
    u8 has_wrappers;      /* among its ranges */
    u8 has_python;        /* of a version that is known */
    u8 has_called_loader; /* since the last rescan that it waited for */
    u8 has_pairs;         /* probes for --pair */
    u8 has_extra_cost;    /* since the governor last looked */
    u8 start_is_assumed;  /* the tracer came late, and has not seen MPI_Init return */
    struct probe_costs costs;
    u64 code_pages; /* the size of its executable mappings at the last rescan */
    u64 probed_ns;  /* since when all its probes are in place */
    u64 start_ns, end_ns, exit_ns;
    u64 delay_ns;   /* waiting for the tracer, before its measured time began */
    u64 waited_ns;  /* likewise since, for a feature that was asked for */
    u64 held_ns;    /* likewise, for reasons that can recur */
    u64 switch_ns;  /* in the programs on its context switches, and on Python's frames in samples */
    u64 mpi_ns;     /* summed over threads */
    u64 overlap_ns; /* the part of that beside another thread, less the starts of open overlaps */
    u64 threads_inside;    /* a probed MPI call, now */
    u64 busiest_worker_ns; /* the most mpi_ns of a thread that has ended, other than the first */
    u64 outer_calls, busiest_thread_calls;
    u64 hit_count, sample_count;
    u64 trust_requests_after_ns; /* older requests may have been reused unseen */
    u64 shared_requests_live, shared_requests_unmatched;
    u32 mpi_threads, peak_mpi_threads, peak_threads;
    u32 sessions;
    u64 envelope_type, envelope_members; /* from the last MPI_Type_get_envelope */
    u8 world_open, began_init, saw_init, saw_finalize;
    u32 unseen_kinds; /* a bit for each kind of handle that an untimed call may have touched */
    u32 range_count, tagged_count;
    struct mpi_layout layout;
    struct code_range ranges[MAX_CODE_RANGES];
    struct code_range tagged[MAX_CODE_RANGES]; /* code at addresses that other code has had */
    struct code_range tagged_overflow;         /* spans those that found no room */
    struct address_span agent_code;
    struct python_layout python;
    u64 python_sample_ns; /* what its frames have lately added to a sample */
    u64 python_codes;     /* the numbers given out */
    u64 losses[LOSS_KIND_COUNT];
    struct buffer_filter buffers;
    struct exit_usage usage;
    struct marks marks;
    struct counted_time counted;
    struct breakdown breakdown;
    struct trace_state trace;
    struct process_files files;
    struct handle_totals handles[MAX_TRACKED_KINDS];
    u32 hits[MAX_FUNCTIONS];
    u32 extra_ns[MAX_FUNCTIONS]; /* beyond a plain entry and exit: steps, further hits, long arrays
                                    and stacks */
    u8 off[MAX_FUNCTIONS];
    u64 cut_ns[MAX_FUNCTIONS]; /* when the function's probes last came off */
};

#define NO_SLOT 0xffffffffU

/* By pid: a process below the traced command, or one that has a slot. */
struct member {
    u32 slot;
    u32 in_job; /* its children are members too */
};

struct user_registers {
    u64 pc, sp, fp, link;
};

/* The code that made a call: the return address, and the registers as they will be there. */
struct caller {
    u64 pc, sp, fp;
};

/* The agent passes this after the arguments, so that a probe need not walk through its frames. */
struct agent_caller {
    u64 inverted_pc; /* since its quickest calls pass none */
    struct caller caller;
};
#define AGENT_CALL_ARGUMENTS 16

/* What user space can see of a thread, in a table that it maps. */
struct thread_view {
    u32 tid; /* 0 in a free view */
    u32 tracee_id;
    u32 held, released; /* tickets: the last that it took, and the last that was answered */
    u64 outside_ns;     /* when it was last known to be in no unprobed call */
    u64 exit_ns;        /* it ended inside a call, and user space must free the view */
    /* The outermost call, while function is not 0. */
    u32 function;
    s32 peer, tag;
    u32 departures; /* from a CPU; odd while the thread is off it, with registers valid */
    u64 place, start_ns;
    u64 sp, return_address;
    u64 left_start_ns; /* start_ns again, once the thread is known to have left the call unseen */
    u64 comm, request;
    u64 requests; /* the address of its array */
    u32 request_count;
    s32 dest; /* of a collective, its root as it was passed */
    u64 may_work_long;
    u64 region;
    struct user_registers registers;
    u32 waiting_for; /* the ticket, while it is held; else 0 */
    u32 unpaid_ns;   /* probe cost that its last calls were too short to have taken off */
    u64 held_since_ns;
    u32 is_mirror; /* the tracer copies it from an agent */
    u32 account;   /* whose share it is of */
    u64 mpi_ns, calls;
    u64 inside_since_ns; /* while it counts in threads_inside; else 0 */
};

#define PEER_UNKNOWN (-1)
#define PEER_ANY (-2)
#define TAG_UNSET (-1)
#define TAG_WILDCARD (-2)

/*
 * A place is a tagged return address, one in Python, or with this bit the hash of a stack in the
 * stacks map.
 */
#define PLACE_IS_STACK (1ULL << 63)

struct place_key {
    u32 tracee_id;
    u32 function; /* 0 in the stacks and unwind_steps maps */
    u64 place;    /* 0 in the functions map */
};

struct call_totals {
    u64 count, time_ns, max_ns;
    u64 inverted_min_ns; /* so that zero is the right first value */
    u64 untimed, unsized;
    u64 bytes_sent, bytes_received;
    u64 hidden_receives, hidden_capacity_bytes;
    u64 handles_made;
};

struct function_totals {
    struct call_totals totals;
    u64 latency_ns[HISTOGRAM_BUCKETS];
    u64 message_bytes[HISTOGRAM_BUCKETS];
};

struct call_stack {
    u64 depth;
    u64 pc[MAX_STACK_DEPTH];
};

struct unwind_step {
    struct unwind_rule rule;
    u8 in_wrapper;
    u8 wraps_transfer; /* the binding of a function that moves data */
};

struct peer_key {
    u32 tracee_id;
    s32 rank;
};

struct peer_totals {
    u64 messages, bytes;
};

/* Keys beyond the kinds of handle, for things that the handles map also holds. */
enum {
    KEY_SHARED_REQUEST = MAX_TRACKED_KINDS, /* by the address of the user's variable */
    KEY_SPLIT_READ,                         /* by file */
};

struct handle_key {
    u32 tracee_id;
    u16 kind;
    u16 slot; /* one value can be live several times over */
    u64 value;
};

enum handle_flag {
    HANDLE_PERSISTENT = 1 << 0,
    HANDLE_ACTIVE = 1 << 1,
    HANDLE_EVER_STARTED = 1 << 2,
    HANDLE_SENDS = 1 << 3,
    HANDLE_RECEIVES = 1 << 4, /* its status will tell how much */
    HANDLE_MESSAGE_PASSING = 1 << 5,
    HANDLE_UNSIZED = 1 << 6,
    HANDLE_CANCELLED = 1 << 7,
    HANDLE_UNLISTED = 1 << 8,
    HANDLE_MIXED_PLACES = 1 << 9,  /* some references were made elsewhere */
    HANDLE_STALE_STATUS = 1 << 10, /* its status will not be of its own receive */
    HANDLE_UNCLOCKED = 1 << 11,    /* so it has no lifetime */
    HANDLE_ON_FILE = 1 << 12,
    HANDLE_MAY_REDUCE_LONG = 1 << 13,
};

struct handle_state {
    u64 place, variable, made_ns;
    u64 start_place, start_ns; /* of the call that began the transfer */
    u64 start_region;
    u64 bytes_sent, bytes_received;
    u64 comm, comm_id;
    u32 references;
    union {
        u32 library_references; /* that the library took through its own calls */
        u32 owner;              /* of a request: the view of the thread that last had it, or 0 */
    };
    s32 dest; /* of a collective, its root as it was passed */
    s32 peer, tag;
    u16 function, start_function;
    u32 flags;
    union {
        u32 message_number; /* of a receive, under --trace */
        u32 file;           /* its id, with HANDLE_ON_FILE */
    };
};

#define SPILL_BYTES 2048

/* Arrays of requests too long for a frame. A thread keeps its chunks, to reuse them, until it
 * exits. */
struct spill_key {
    u32 owner; /* the number of a view, and in the remainder its account */
    u32 chunk; /* numbered through all levels of nesting */
};

struct spill {
    u8 requests[SPILL_BYTES + 8];
};

enum finding_kind {
    FINDING_DOUBLE_FREE,
    FINDING_RECEIVE_FREED,
    FINDING_SEND_FREED,
    FINDING_NEVER_STARTED,
    FINDING_NEVER_COMPLETED,
    FINDING_KIND_COUNT
};

struct finding_key {
    u32 tracee_id;
    u16 kind, handle_kind;
    u32 function, origin_function;
    u64 place, origin_place;
};

/* The neighbours of a rank in a communicator; a set bit is MPI_PROC_NULL. */
struct topology {
    u32 in_degree, out_degree;
    u64 in_absent, out_absent;
};

enum event_kind {
    EVENT_BUFFER_NOTE,  /* a struct note, not a struct event */
    EVENT_FORKED,       /* the child has an MPI library that it did not map itself */
    EVENT_FOREIGN_EXEC, /* a launcher's daemon started a task that may be the job's */
    EVENT_REPLACED,     /* a process with a slot ran another program */
    /* The thread is held. */
    EVENT_INITIALIZED,
    FIRST_HELD_EVENT = EVENT_INITIALIZED,
    EVENT_DUMP,
    EVENT_BUFFERS, /* the notes before it must be dealt with now */
    EVENT_WATCH,   /* address is a struct mpitrace_question */
    /* Likewise, for reasons that can recur unasked. */
    EVENT_RESCAN,
    FIRST_RECURRING_EVENT = EVENT_RESCAN,
    EVENT_UNWIND,      /* no unwind step is known for address */
    EVENT_RETURN_SITE, /* address is the return address, value the function */
    EVENT_FILE,        /* address is a handle whose opening was not seen, value the id it has got */
    EVENT_PCONTROL_SITE, /* address is the return address, value the second argument */
};

struct event {
    u32 kind, pid;
    u32 view, ticket;
    u32 tracee_id; /* of a held thread */
    u64 address, value;
    struct user_registers caller; /* from a basic probe; pc is the return address */
};

struct sampled_task {
    u32 pid, tid, uid, cpu;
    s32 system_call;
    u16 is_kernel_thread, is_in_kernel;
    u64 first_argument;
    char name[16];
};

struct sample {
    u32 view, tracee_id;
    u64 time_ns;
    u64 outside_ns;           /* the view's, at that time */
    struct sampled_task task; /* only in the profile's */
    struct user_registers registers;
    struct python_sample python;
    u8 stack[MAX_SAMPLE_STACK_BYTES]; /* sent only as far as it could be read */
};

/* Shared variables. */
struct tracer_state {
    u32 gone; /* the tracer has ended: hold nobody */
    u32 tgid; /* the tracer's own, as the kernel numbers it */
    u32 follows_daemons;
    u32 counters_stopped;
    u32 views_used;         /* no view from this index on was ever taken */
    u64 lost_events;        /* that may be any job's */
    u64 lost_holds;         /* which their processes count too */
    u64 attaching_since_ns; /* when the tracer began to attach a probe or link; else 0 */
    u32 holds_lock_probes;  /* nothing can be attached where a thread is held */
    u64 hold_limit_ns;      /* the longest that a job ever waits for the tracer */
    struct system_call_watch watch;
    struct room rooms[ROOM_COUNT];
    u8 unanswered[MAX_ACCOUNTS]; /* a hold timed out; the tracer clears these when it runs again */
};

/* Whether a collective's arguments can show that it has little to copy or reduce. */
static inline bool can_be_brief(const struct call_rule *rule)
{
    return !rule->position[ROLE_SEND_COUNTS] && !rule->position[ROLE_RECV_COUNTS] &&
           rule->transfer != TRANSFER_REDUCE_SCATTER;
}

/* Where there are two counts, they are for each member. */
static inline s64 most_brief_elements(const struct call_rule *rule, u32 world_size)
{
    return rule->position[ROLE_SEND_COUNT] == rule->position[ROLE_RECV_COUNT] || !world_size
               ? MAX_BRIEF_ELEMENTS
               : MAX_BRIEF_ELEMENTS / world_size;
}

/* Whether the thread is in a call that a probe on its exit will time. */
static inline bool is_in_probed_call(const struct process *process, const struct thread_view *view)
{
    u32 function = view->function % MAX_FUNCTIONS;

    return function && view->left_start_ns != view->start_ns &&
           process->cut_ns[function] <= view->start_ns;
}

static inline void enter_mpi(struct process *process, struct thread_view *view, u64 now_ns)
{
    if (__sync_fetch_and_add(&process->threads_inside, 1))
        __sync_fetch_and_add(&process->overlap_ns, -now_ns);
    *(volatile u64 *)&view->inside_since_ns = now_ns;
}

/* Ends the thread's stay in MPI that began at since_ns, unless that has been done. */
static inline void leave_mpi(struct process *process, struct thread_view *view, u64 since_ns,
                             u64 now_ns)
{
    if (since_ns && __sync_bool_compare_and_swap(&view->inside_since_ns, since_ns, 0) &&
        __sync_fetch_and_add(&process->threads_inside, -1) > 1)
        __sync_fetch_and_add(&process->overlap_ns, now_ns);
}

static inline __attribute__((always_inline)) void raise_to(u64 *maximum, u64 value)
{
    u64 seen = *maximum;

    for (int attempt = 0; attempt < 4 && seen < value; attempt++) {
        u64 found = __sync_val_compare_and_swap(maximum, seen, value);

        if (found == seen)
            break;
        seen = found;
    }
}

/* Atomic in the agent too, where repeats make and free requests without its lock. */
static inline __attribute__((always_inline)) void count_made(struct handle_totals *totals)
{
    u64 live = __sync_fetch_and_add(&totals->made, 1) - totals->freed;

    raise_to(&totals->peak, live + 1);
    raise_to(&totals->inverted_trough, ~live);
}

static inline __attribute__((always_inline)) void count_freed(struct handle_totals *totals,
                                                              u64 count)
{
    __sync_fetch_and_add(&totals->freed, count);
}
