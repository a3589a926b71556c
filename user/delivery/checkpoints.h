/*
 * Saves the records of running jobs from a thread of its own, since the tracer must go on answering
 * its job while a slow file system takes its time.
 */
#pragma once

#include "record/record.h"

struct checkpoints;

struct checkpoints *checkpoints__new(void);
void checkpoints__free(struct checkpoints *checkpoints);

/* Takes over the record, which replaces any that is still waiting to be saved at that path. */
void checkpoints__save(struct checkpoints *checkpoints, struct record *record, const char *path);
/* Returns once nothing more will be written to the path. */
void checkpoints__cancel(struct checkpoints *checkpoints, const char *path);
