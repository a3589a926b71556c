/* The shapes of MPI objects as bpf/ declares them, for the code that checks them. */
#pragma once

#include "bpf/shared/types.h"

/* The readers that come with the shapes are not called from here. */
long target_read(void *to, u32 size, u64 address);

#include "bpf/objects/objects.h"
