/* The counts, times and bytes of a function or a call site. */
#pragma once

#include <glib.h>

#include "bpf/shared/types.h"

struct figures {
    u64 count;
    u64 time_ns; /* measured; an open call's time so far is included */
    u64 min_ns;  /* over the timed calls that returned; both 0 if none did */
    u64 max_ns;
    u64 untimed; /* calls whose return was never seen: counted, with no time or bytes */
    u64 bytes_sent;
    u64 bytes_received;        /* of the receives whose size was seen */
    u64 hidden_receives;       /* receives whose size an ignored status hid */
    u64 hidden_capacity_bytes; /* what those had room for */
    u64 unsized;               /* calls whose bytes could not be worked out */
    /* Some calls went uncounted, so count and bytes are lower bounds. */
    bool partial;
    /* Estimated, on top of time_ns: of the uncounted calls if partial, else of unclocked ones. */
    u64 sampled_ns;
    u64 sampled_error_ns; /* half the width of its 95% interval */
};

/* A sum that stops at the largest value rather than wrap around. */
static inline u64 capped_sum(u64 a, u64 b)
{
    return a + b < a ? G_MAXUINT64 : a + b;
}

#define CAPPED_ADD(sum, part, member) ((sum)->member = capped_sum((sum)->member, (part)->member))

/* Errors add up in full, since samples of one job are not independent. */
void figures__add(struct figures *sum, const struct figures *part);
bool figures__has_latency(const struct figures *figures);
