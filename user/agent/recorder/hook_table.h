/* The functions whose calls pass through the agent. */
#pragma once

#include "agent/recorder/state.h"

/* It stays for good, since the job may have its wrapper's address anywhere. */
struct installed_hook {
    u64 real, wrapper;
    u16 function; /* 0 if its calls are only passed on */
    u16 listed_function;
    u8 argument_count;
    bool is_fortran, is_uncounted;
    bool is_listed; /* if not, other code may have its address by now */
};

#define INSTALLED_HOOK_BYTES 24
_Static_assert(sizeof(struct installed_hook) == INSTALLED_HOOK_BYTES, "the stubs rely on it");

extern struct installed_hook installed_hooks[MAX_HOOKS] HIDDEN;

/* For the functions whose calls can be repeats. gen/ writes the wrappers and their table. */
struct repeat_wrapper {
    void (*wrapper)(void);
    struct installed_hook *hook; /* the wrapper's own; its real is 0 until it is in use */
};

extern const struct repeat_wrapper repeat_wrappers[FIRST_UNLISTED_ID] HIDDEN;
extern const struct call_rule function_rules[MAX_FUNCTIONS] HIDDEN;
