/* Brings what an earlier release saved up to the current version. */
#pragma once

#include <jansson.h>

#include "record/record.h"

/* Before a line is decoded: renames its keys. */
void migrate__rank_line(json_t *line);
/* After that: converts its figures. */
void migrate__rank(struct rank *rank, u64 version);
