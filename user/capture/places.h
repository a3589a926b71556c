/* Turns return addresses into source lines. */
#pragma once

#include "capture/state.h"

/* The stack of a place as BPF names it; NULL if it is unknown. */
const struct stack *places__stack(struct tracee *tracee, u64 place);
const struct stack *places__stack_of_returns(struct tracee *tracee, const u64 *return_addresses,
                                             size_t count);
