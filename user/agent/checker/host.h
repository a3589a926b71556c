/* The checker in the agent: the guard watches every byte. */
#pragma once

#include "agent/checker/running.h"

extern const struct checker_host agent_host IN_AGENT;

/* As struct guard_client has them. */
void host__note_gap(void);
void host__give_up(u64 start, u64 end, enum guard_limit reason);
