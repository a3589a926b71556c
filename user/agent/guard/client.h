/* What the guard tells the checker. Each function is called with the lock, and the pages open. */
#pragma once

#include <stdbool.h>

#include "agent/shared/guard_area.h"

/* Bytes that an instruction is about to use. */
struct touch {
    u64 address, bytes;
    u64 pc, sp, fp;
    u8 length; /* of the instruction */
    bool loads, stores;
    bool is_selective; /* by a mask or a count, so it leaves out what it is not to use */
    bool starts_operand;
    bool is_by_kernel;
};

enum verdict {
    VERDICT_WATCH_HIT = 1 << 0, /* so it must not be judged a second time */
    VERDICT_CALLBACK = 1 << 1,  /* is due, once the instruction has run */
    VERDICT_BY_LIBRARY = 1 << 2,
};

struct guard_client {
    /* Returns the bits of enum verdict. */
    u32 (*judge)(const struct touch *touch);
    void (*note_unmapping)(const struct touch *touch);
    /* Uncovers whatever is covered on these pages. */
    void (*give_up)(u64 start, u64 end, enum guard_limit reason);
    /* An access to what is covered now may have gone unseen. */
    void (*note_gap)(void);
    int callback_signal;
};
