/* Messages that were sent and never received. */
#pragma once

#include "record/record.h"

/* Once the record has all of its job's ranks, replaces their routes by findings. */
void unreceived__find(struct record *record);
/* Why that could not be done, as a clause; or NULL. */
const char *unreceived__obstacle(const struct record *record);
