/* Leads the calls of the functions that the tracer has listed to their wrappers. */
#pragma once

#include "agent/shared/segment.h"

/* For a new segment. The wrappers that are in place only pass calls on, until it lists them. */
void hooks__forget(void);
/* Puts in those that are new. Returns false if some calls will pass them by. */
bool hooks__install(const struct rank_segment *segment);
