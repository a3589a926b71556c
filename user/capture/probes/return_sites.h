/* Probes in callers, for the functions that end by a jump to code that was not known beforehand. */
#pragma once

#include "capture/state/state.h"

/* Probes the site if that can be done, and tells BPF whether it has been. */
void return_sites__supply(struct tracee *tracee, u64 return_address, unsigned function);
