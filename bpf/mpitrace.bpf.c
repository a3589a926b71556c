/* All BPF programs, as one object so that they share their maps. See docs/architecture.md. */
#include "buffer_accesses.h"
#include "calls.h"
#include "discovery.h"
#include "exits.h"
#include "filters.h"
#include "guard.h"
#include "markers.h"
#include "returns.h"
#include "samples.h"

#if BASIC
#include "basic/pauses.h"

STEPS(DEFINE_CALLBACK)
#endif

/* The kernel offers the helpers that read user memory only to GPL-compatible programs. */
char LICENSE[] SEC("license") = "Dual MIT/GPL";
