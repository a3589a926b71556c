/* What the BPF programs and user space tell each other under --check-buffers. */
#pragma once

#include "bpf/shared/call_rule.h"

#define WATCHPOINTS 4
#define FILTER_SPANS 16
#define NOTE_STACK_BYTES (16 * 1024)
#define NOTE_RING_BYTES (8 * 1024 * 1024)
/* Hits on one watchpoint after which the tracer is asked whether it is worth keeping. */
#define STORM_HITS 64
/* Roaming watchpoints cover a buffer up to this size in a few hundred iterations. */
#define SMALL_BUFFER_BYTES 8192
#define MAX_STACK_BYTES (16ULL << 30)
#define RESTS 31

/* What a function's calls must tell the tracer. */
enum buffer_duty {
    DUTY_NOTE_ENTRY = 1 << 0,  /* if an operation is pending */
    DUTY_HOLD_ENTRY = 1 << 1,  /* the tracer must read the arguments' arrays, too */
    DUTY_NOTE_RETURN = 1 << 2, /* if an operation is pending */
    DUTY_HOLD_RETURN = 1 << 3, /* always */
};

struct buffer_duties {
    u8 of[MAX_FUNCTIONS];
};

struct armed_word {
    u64 address; /* 0 while the watchpoint is off or being moved */
    u64 last_origin;
    u32 hits;
    u8 bytes;
    u8 stores_only;
    u8 for_program; /* every hit is wanted */
    u8 signal;      /* to send to the accessing thread; 0 for none */
};

/* A place whose next large receives need no watchpoints, and so no hold. */
struct rest {
    u64 place, until_ns, posts;
};

/* Kept by the tracer, so that BPF can leave out what cannot matter. */
struct buffer_filter {
    u8 on;
    u8 any_pending;
    /* The tracer needs the process's memory as it is at each such note. */
    u8 holds_entries, holds_returns;
    u32 gaps; /* times that the tracer missed something, and must forget what is pending */
    u32 span_count;
    struct {
        u64 start, end;
    } spans[FILTER_SPANS]; /* cover every pending buffer */
    struct armed_word words[WATCHPOINTS];
    struct rest rests[RESTS]; /* by the remainder of the place */
    /* While these differ, there are pending buffers that the rest of this does not show. */
    u32 unheld_posts, unheld_posts_taken;
};

enum note_kind {
    NOTE_ENTRY,   /* struct call_note */
    NOTE_RETURN,  /* struct call_note */
    NOTE_REQUEST, /* struct request_note */
    NOTE_ACCESS,  /* struct access_note */
    NOTE_FREE,    /* struct access_note */
    NOTE_UNMAP,   /* struct access_note */
    NOTE_STORM,   /* struct note */
};

/* Notes go through the event ring, which keeps them in order with each other and with holds. */
struct note {
    u32 event_kind, pid; /* as struct event begins */
    u32 kind, tid;
    u32 gaps;
    u32 function;
    u64 place;
    u64 pc, sp, fp, link; /* for a call, as they are once it has returned */
};

struct call_note {
    struct note note;
    u64 args[MAX_ARGUMENTS + 1];
    u64 freed;
    u64 request; /* the new one; 0 if there is none */
    u8 unheld;   /* a post whose thread has gone on */
    /* Of the communicator; size is 0 if it cannot be read. */
    s32 rank, size, remote_size;
    u8 inter;
    u8 has_neighbours;
    u32 in_degree, out_degree;
    u64 in_absent, out_absent;
};

/* The call has applied its action to this request. */
struct request_note {
    struct note note;
    u64 request, variable;
};

struct access_note {
    struct note note;
    u64 address, bytes;
    u64 arguments[2]; /* the first two argument registers */
    u32 stack_bytes;
    u8 stores_only;
    u8 stack[NOTE_STACK_BYTES];
};
