/* What a tracer sees of one rank at one moment. The plain structs cross the socket as they are. */
#pragma once

#include "base/loops.h"
#include "record/record.h"
#include "socket/message.h"

/* depth, job key or "" for all -> a status of each rank that the caller may see */
#define REQUEST_STATUS "live.look"

enum status_depth {
    STATUS_FIGURES,  /* its calls, and its variables */
    STATUS_CALLS,    /* its calls, with their source lines */
    STATUS_WAITS,    /* and what they wait for */
    STATUS_PROGRESS, /* only its calls; not served */
};

#define WORLD_ID 1

struct comm_view {
    u64 members; /* a hash of their world ranks; 0 if unknown */
    u64 id;      /* equal on all its ranks; 0 if unknown */
    u32 size;    /* 0 if the communicator is unknown */
    char name[64];
};

struct operation {
    struct comm_view comm;
    s32 peer, tag;    /* as in struct open_call */
    s32 internal_tag; /* the library's own, if it is internal */
    u32 tid;          /* of the thread that awaits it; else 0 */
    bool sends;
    bool internal; /* a part of a collective; with no peer, it may be a message that came early */
};

enum wait_kind {
    WAIT_OTHER,
    WAIT_POLLING,
    WAIT_FOR_ALL, /* of its operations */
    WAIT_FOR_ONE, /* of its operations, or it is not known which are left */
    WAIT_COLLECTIVE,
    WAIT_FINALIZE,
    WAIT_COLLECTIVE_REQUEST, /* no call, but a nonblocking or persistent collective */
};

/* A struct frame that can cross the socket. */
struct plain_frame {
    char function[256], file[256], module[256];
    u32 line;
    u64 offset;
};

/* It takes NULL. */
struct plain_frame plain_frame__of(const struct frame *frame);
/* Points into the plain one. */
struct frame plain_frame__view(const struct plain_frame *plain);

/* Of a thread that is outside MPI. Its frames follow each other, the innermost first. */
struct stack_frame {
    struct plain_frame place;
    u32 tid;
    u32 activity;
    bool is_cut; /* the stack lacks its outermost frames */
};

struct thread_call {
    char name[48];
    struct plain_frame place;
    struct comm_view comm;
    u32 tid;
    u32 kind;
    s32 root; /* as it was passed; negative if there is none, or it is unknown */
    u64 elapsed_ns;
    u64 run_ns;    /* its thread's time on a CPU */
    bool at_least; /* no probe saw it begin */
    bool probed;   /* so another call of this function would be noticed */
    bool computes; /* it may be at work, as in a reduction or a callback, and not waiting */
    bool is_brief; /* a collective with so little to copy or reduce that it lasts only by waiting */
};

enum reading_kind {
    READING_WALL_NS,
    READING_MPI_NS,
    READING_CALLS,
    READING_BYTES_SENT,
    READING_UNEXPECTED,
    READING_POSTED,
    READING_HANDLES,
    READING_COUNT
};

struct reading {
    u64 value;
    u32 quality; /* an enum quality */
};

struct rank_state {
    s32 rank, size;
    u32 pid, mpi_threads;
    u64 seen_ns, hits;
    bool pending_is_whole;
    bool other_threads; /* that are in no call, and may make one */
    struct reading readings[READING_COUNT];
};

struct rank_status {
    const char *job_id, *job_key, *user, *command; /* interned */
    struct rank_state state;
    GArray *calls;   /* struct thread_call, one for each thread that is in MPI */
    GArray *awaited; /* struct operation */
    GArray *pending; /* struct operation */
    /*
     * struct thread_call: the nonblocking and persistent ones that it has begun and not ended. The
     * tid is of a thread that waits for one, or 0. The name is empty if no tracer saw it begin.
     */
    GArray *collectives;
    bool lacks_collectives;
    GArray *members; /* struct member_range, for communicators other than the world */
    GArray *frames;  /* struct stack_frame, if no thread is in MPI */
    /* From the earlier statuses. */
    bool active; /* it has made or left a call */
    bool steady; /* it has been in the same calls throughout */
    u64 ran_ns;  /* the last of them after which it was on a CPU; 0 if it has been on none */
};

struct rank_status *rank_status__new(void);
/* It takes NULL. */
void rank_status__free(struct rank_status *status);
/* An array that frees its struct rank_status. */
GPtrArray *rank_status__new_list(void);
/* By job, then by rank. */
void rank_status__sort(GPtrArray *statuses);
/* Anyone can copy the variables that another user's key is made from, so the user counts too. */
bool rank_status__is_same_job(const struct rank_status *a, const struct rank_status *b);
struct rank_status *rank_status__find(const GPtrArray *statuses, u32 pid);

void rank_status__write(const struct rank_status *status, struct message *message);
/* Leaves the message broken if it holds no status. */
struct rank_status *rank_status__read(struct message *message);

/* The end of the stack that begins with this frame. */
const struct stack_frame *rank_status__stack_end(const struct rank_status *status,
                                                 const struct stack_frame *first);
bool rank_status__has_member(const struct rank_status *status, const struct comm_view *comm,
                             s32 rank);
