/* What a rank was waiting for, if it had stood still in MPI when its record was made. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "bpf/shared/types.h"

/* These three are the saved forms of those in waits/rank_status.h, which explains the members. */
struct stalled_comm {
    u64 members, id;
    u32 size;
    const char *name;
};

struct stalled_operation {
    struct stalled_comm comm;
    s32 peer, tag, internal_tag;
    u32 tid;
    bool sends, internal;
};

struct stalled_call {
    const char *name;
    const struct stack *stack; /* of a collective that has a request */
    struct stalled_comm comm;
    u32 tid, kind;
    s32 root;
    bool computes, is_brief;
};

/* Consecutive world ranks in the communicators that have this hash of members. */
struct member_range {
    u64 members;
    s32 first, last;
};

struct stall {
    u64 seen_unix_ns;  /* when the library's requests were read; 0 if it had not stood still */
    u64 since_unix_ns; /* from when on it was known to be in these calls */
    u64 ran_unix_ns;   /* it was on a CPU after this; 0 if that is unknown */
    bool ran, pending_is_whole, other_threads;
    GArray *calls, *collectives; /* struct stalled_call */
    GArray *awaited, *pending;   /* struct stalled_operation */
    GArray *members;             /* struct member_range */
};
