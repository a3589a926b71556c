/* All BPF programs, as one object so that they share their maps. See docs/architecture.md. */
#include "buffer_accesses.h"
#include "call_exits.h"
#include "markers.h"
#include "members.h"
#include "samples.h"
#include "thread_exits.h"

#if BASIC
#include "basic/questions.h"

STEPS(DEFINE_CALLBACK)
#endif

/* The kernel offers the helpers that read user memory only to GPL-compatible programs. */
char LICENSE[] SEC("license") = "Dual MIT/GPL";
