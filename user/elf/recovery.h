/* The arguments of a call that is in progress, from wherever its caller or callees still hold them.
 */
#pragma once

#include "elf/space.h"

struct recovered {
    u64 value;
    unsigned bytes; /* that are known: 0, 4 or 8 */
};

/* For the outermost call of the function at the run-time address. The thread has a copied stack. */
void recovery__find_arguments(struct space *space, const struct thread_snapshot *thread,
                              u64 function, struct recovered *arguments, unsigned count);
