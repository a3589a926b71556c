/* What the tracer knows of the process's code, asked once for each address. It needs the lock. */
#pragma once

#include "agent/checker/running.h"

/* load_bytes is the length of a load there, if the facts of that matter. */
struct code_facts code__facts(u64 address, u8 load_bytes);
void code__walk(const struct note *note, struct backtrace *trace);
