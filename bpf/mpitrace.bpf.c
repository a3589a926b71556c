/* All BPF programs, as one object so that they share their maps. See docs/internals/capture.md. */
#include "bpf/programs/buffer_accesses.h"
#include "bpf/programs/call_exits.h"
#include "bpf/programs/loader.h"
#include "bpf/programs/markers.h"
#include "bpf/programs/members.h"
#include "bpf/programs/profile.h"
#include "bpf/programs/system_calls.h"
#include "bpf/programs/thread_exits.h"

#if BASIC
#include "bpf/programs/basic_hold.h"

STEPS(DEFINE_CALLBACK)
#endif

/* The kernel offers the helpers that read user memory only to GPL-compatible programs. */
char LICENSE[] SEC("license") = "Dual MIT/GPL";
