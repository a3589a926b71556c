/* The rules by which BPF walks a stack, supplied for each address as it is first met. */
#pragma once

#include "capture/state/state.h"

void unwind_steps__supply(struct tracee *tracee, u64 return_address);
struct unwind_step unwind_steps__find(struct tracee *tracee, u64 return_address);
