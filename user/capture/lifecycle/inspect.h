/* Looks into a process for what BPF needs to know of it, mostly while one of its threads is held.
 */
#pragma once

#include "capture/state/state.h"

/* Takes in the process's mappings: whose code lies where, and what else needs probes. */
void inspect__rescan(struct tracee *tracee);
/* Looks if that is due. Returns how soon it must run again. */
u64 inspect__tick(struct tracee *tracee, u64 now_ns);
/* Checks the layout of MPI's objects, once MPI is initialized. */
void inspect__discover(struct tracee *tracee);
/* Gives the kernel the way from a return address to the caller's caller. */
void inspect__supply_unwind_step(struct tracee *tracee, u64 return_address);
