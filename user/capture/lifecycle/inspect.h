/* Finds out what BPF needs to know of a process, mostly while one of its threads is held. */
#pragma once

#include "capture/state/state.h"

/* Takes in the process's mappings: whose code lies where, and what else needs probes. */
void inspect__rescan(struct tracee *tracee);
/* Likewise, for a process at the gate. */
void inspect__rescan_waiting(struct tracee *tracee);
/* The kernel says that the process has mapped code. */
void inspect__note_mapping(struct tracee *tracee);
/* Rescans if that is due. Returns how soon it must run again. */
u64 inspect__tick(struct tracee *tracee, u64 now_ns);
/* Checks the layout of MPI's objects, once MPI is initialized. */
void inspect__discover(struct tracee *tracee);
