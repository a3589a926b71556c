/* Whose doing a watchpoint's hit, a free or an unmapping is, from the thread's stack. */
#pragma once

#include "buffers/checker.h"

enum culprit {
    CULPRIT_PROGRAM,
    CULPRIT_LIBRARY, /* MPI, a thread of its own, or code of the program's that it called */
    CULPRIT_UNKNOWN, /* the stack could not be walked as far as either */
};

/* For the program, fills the fault's return addresses; first stands for the thread's own address.
 */
enum culprit culprit__find(const struct checker_setup *setup, const struct access_note *note,
                           u64 first, struct fault *fault);

/* Whether the module is a language's or the system's, which only acts for its caller. */
bool culprit__is_runtime(const struct module *module);

/* The frames of a fault that has return addresses, from the first that its author wrote. */
GArray *culprit__describe(struct space *space, const struct fault *fault);
