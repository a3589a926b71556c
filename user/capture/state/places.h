/* Turns return addresses into source lines. */
#pragma once

#include "capture/state/state.h"

/* Appends the struct frame of a return address, or of a place in Python. */
void places__describe(struct tracee *tracee, u64 place, GArray *frames);
/* The stack of a place as BPF names it, from which the function was called; NULL if it is unknown.
 */
const struct stack *places__stack(struct tracee *tracee, unsigned function, u64 place);
const struct stack *places__stack_of_returns(struct tracee *tracee, unsigned function,
                                             const u64 *return_addresses, size_t count);
