/* Whether a call passes an argument, judged by the code before it. For variadic functions. */
#pragma once

#include "elf/module.h"

/* For the call before return_address; index counts from 0. SHARED if the code cannot be read. */
enum argument_state module__argument_at_call(struct module *module, u64 return_address,
                                             unsigned index);
/* The best over the jumps by which the function leaves; INHERITED if it has none. */
enum argument_state module__argument_at_tail_calls(struct module *module, u64 function,
                                                   unsigned index);
