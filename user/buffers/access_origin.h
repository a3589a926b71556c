/* Whose doing a watchpoint's hit, a free or an unmapping is, from the thread's stack. */
#pragma once

#include "buffers/setup.h"

enum access_origin {
    ORIGIN_PROGRAM,
    ORIGIN_LIBRARY, /* MPI, a thread of its own, or code of the program's that it called */
    ORIGIN_UNKNOWN, /* the stack could not be walked as far as either */
};

/* For the program, fills the fault's return addresses; first stands for the thread's own address.
 */
enum access_origin access_origin__find(const struct checker_setup *setup,
                                       const struct access_note *note, u64 first,
                                       struct fault *fault);

/* Whether the module is a language's or the system's, which only acts for its caller. */
bool access_origin__is_runtime(const struct module *module);

/* The frames of a fault that has return addresses, from the first that its author wrote. */
GArray *access_origin__describe(struct space *space, const struct fault *fault);
