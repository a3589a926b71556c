/* Works out how many arguments a call of MPI_Pcontrol passes. See bpf/calls/pcontrol.h. */
#pragma once

#include "capture/state/state.h"

/* name is what the second argument's register holds now. */
void pcontrol_sites__supply(struct tracee *tracee, u64 return_address, u64 name);
u32 pcontrol_sites__count(struct tracee *tracee, u64 return_address, u64 name);
