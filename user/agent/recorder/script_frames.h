/* The Python frames of a thread that is not in an MPI call. */
#pragma once

#include "bpf/shared/types.h"

/* The calling thread's places, the innermost first. Returns how many; 0 if they cannot be had. */
u32 script_frames__find(u64 *places, u32 room);
