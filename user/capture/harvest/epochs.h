/* Reads each job's totals at the end of every epoch, and has its record checkpointed. */
#pragma once

#include "capture/harvest/harvest.h"

/* Returns how soon it must run again. */
u64 epochs__tick(struct session *session, u64 now_ns);
/* Comes after the calls and handles, whose totals it shares out. */
void epochs__harvest(struct harvest *harvest);
