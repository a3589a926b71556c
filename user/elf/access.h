/* What the instruction behind a watchpoint's hit did to memory. */
#pragma once

#include "elf/module.h"

/* Whether a watchpoint on this processor lets the instruction finish, as its users assume. */
extern const bool access__watchpoints_trap_after;

struct access {
    u32 bytes; /* 0 if the instruction could not be decoded; then nothing below is set */
    bool loads, stores;
    bool copies;     /* from where the second argument register points to where the first does */
    bool unfinished; /* it repeats, and the thread is still at it */
    bool masked;     /* the processor may report bytes that it left alone */
    bool scans;      /* a vector load in a function that searches, and may read past the end */
};

/* address is where the thread was when the hit was reported. */
struct access module__access_before(struct module *module, u64 address);
