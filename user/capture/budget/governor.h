/*
 * Keeps each process's probe cost within its budget.
 *
 * A process has an account, which starts with an allowance, earns the budget's share of the time
 * that passes, and pays for every hit and sample. When it runs low, the hottest functions' probes
 * come off. They are put back on trial now and then, and stay if they have cooled.
 */
#pragma once

#include "capture/state/state.h"

/* To be freed with g_free(). */
struct ledger *governor__open_ledger(void);

/* Returns how soon it must run again. */
u64 governor__tick(struct session *session, u64 now_ns);

/* Tells BPF what a hit costs in this process. */
void governor__publish_costs(struct tracee *tracee);
/* What the tracee's hits, samples and waits for the tracer have cost so far. */
u64 governor__cost_ns(struct tracee *tracee);
/* Without samples, which fall evenly on the time inside and outside MPI. */
u64 governor__call_cost_ns(struct tracee *tracee);
/* How much of that went beyond the budget, because --leaks kept functions on. */
u64 governor__overdraft_ns(const struct tracee *tracee);
