/* What the BPF programs share with user space about --trace. */
#pragma once

#include "bpf/shared/call_rule.h"

#define MAX_TRACED_REGIONS 32

/* These values and the struct below are also the format of a trace file. */
enum trace_kind {
    TRACE_CALL = 1,
    TRACE_MESSAGE, /* one more that the call at the same times began or completed */
    TRACE_ENTER,
    TRACE_LEAVE, /* has the time of the entry too */
    TRACE_TAG,
    /* The tracer adds these three. */
    TRACE_PROBES_OFF,
    TRACE_PROBES_ON,
    TRACE_NAME, /* of a function or an id; MAX_LABEL_BYTES of text follow */
    /* Like TRACE_MESSAGE, for the ends of a request at which no message leaves or arrives. */
    TRACE_STARTED, /* a persistent receive or collective */
    TRACE_ENDED,   /* a send, a collective, or anything that was cancelled */
    TRACE_KIND_END,
};

enum trace_flag {
    TRACE_SENDS = 1 << 0, /* a message, of which peer, tag and number tell */
    TRACE_RECEIVES = 1 << 1,
    TRACE_HAS_BYTES = 1 << 2,
    TRACE_SENT_UNKNOWN = 1 << 3,
    TRACE_RECEIVED_UNKNOWN = 1 << 4,
    TRACE_UNFINISHED = 1 << 5, /* its end was not seen */
    TRACE_FAILED = 1 << 6,
    TRACE_CANCELLED = 1 << 7,
};

struct trace_event {
    u64 start_ns, end_ns;
    u64 id; /* of the communicator, region or tag; 0 if there is none */
    u64 bytes_sent, bytes_received;
    u32 tracee_id, tid;
    s32 peer, tag; /* a collective's peer is its root */
    u32 number;    /* of the message in its channel, or the blocking collective; 0 if unknown */
    u16 function;
    u8 kind, flags;
    /* Version 1 of the file lacks these. */
    u64 place;   /* of the call */
    u64 request; /* the same from its making to its end; 0 if there is none */
};

struct trace_settings {
    u8 on;
    u32 region_count;
    u64 from_ns, to_ns;              /* since the rank's start */
    u64 regions[MAX_TRACED_REGIONS]; /* hashes of names and paths */
    u8 functions[MAX_FUNCTIONS];
};

/* Part of each process. */
struct trace_state {
    u64 dropped, first_drop_ns, last_drop_ns;
    u64 miscounted_ns; /* from when any message's number may be wrong; else 0 */
};

/* One end of the messages that MPI keeps in order. A peer or tag may be a wildcard. */
struct channel_key {
    u32 tracee_id, receives;
    s32 peer, tag;
    u64 comm_id;
};

struct channel {
    u64 last_posted_ns;
    u64 doubted_ns; /* while there are doubts, numbers from this time on may be wrong */
    u32 messages, doubts;
};

struct region_choice {
    u64 path_hash;
    u64 chosen; /* itself, or a region around it */
};

/* Extends the hash of a region's name or path, which ignores letter case and blanks. */
static inline u64 hash_region_letter(u64 hash, u8 letter)
{
    if (letter == ' ')
        return hash;
    return (hash + (letter >= 'A' && letter <= 'Z' ? letter + 'a' - 'A' : letter)) *
           0x9e3779b97f4a7c15ULL;
}

#ifndef __bpf__
/* Whether it tells more of the call that has the same times. */
static inline bool is_part_of_call(const struct trace_event *event)
{
    return event->kind == TRACE_MESSAGE || event->kind == TRACE_STARTED ||
           event->kind == TRACE_ENDED;
}

static inline u64 hash_region(const char *name)
{
    u64 hash = 0;

    while (*name)
        hash = hash_region_letter(hash, *name++);
    return hash;
}
#endif
