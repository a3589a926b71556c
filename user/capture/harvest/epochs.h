/* Reads each job's totals at the end of every epoch. */
#pragma once

#include "capture/harvest/parts.h"

/* Returns how soon it must run again. */
u64 epochs__tick(struct session *session, struct job *job, u64 now_ns, bool *interval_ended);
/* Comes after the calls and handles, whose totals it shares out. */
void epochs__harvest(struct harvest *harvest);
