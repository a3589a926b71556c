/* A figure as people read it, with how sure it is and the value behind it. */
#pragma once

#include <math.h>

#include "base/units.h"

enum mark {
    MARK_EXACT,
    MARK_ESTIMATE,
    MARK_AT_LEAST,
    MARK_AT_MOST,
    MARK_UNKNOWN
};

/* "", "~", "≥" or "≤". */
const char *mark__sign(enum mark mark);

static inline enum mark mark__at_least_if(bool some_missed)
{
    return some_missed ? MARK_AT_LEAST : MARK_EXACT;
}

/* For a time that lacks what was missed, but includes what was estimated. */
static inline enum mark mark__of_time(bool some_missed, bool estimated)
{
    return estimated && !some_missed ? MARK_ESTIMATE : mark__at_least_if(some_missed);
}

static inline enum mark mark__if_known(bool known)
{
    return known ? MARK_EXACT : MARK_UNKNOWN;
}

struct cell {
    char text[64];
    double value; /* to sort by; NAN if it is unknown */
};

#define CELL_UNKNOWN ((struct cell){"n/a", NAN})
#define CELL_NONE ((struct cell){"-", -1}) /* none was seen, or it does not apply */

/* These give CELL_UNKNOWN for MARK_UNKNOWN, and for a value that is not finite. */
struct cell cell__new(enum mark mark, struct quantity text, double value);
struct cell cell__time(enum mark mark, u64 ns);
struct cell cell__estimated_time(u64 ns, u64 error_ns);
struct cell cell__count(enum mark mark, u64 count);
struct cell cell__bytes(enum mark mark, u64 bytes);
struct cell cell__share(enum mark mark, double share);
/* "3", or "?" if it is unknown. */
struct cell cell__rank(s32 rank);
