/* Brings what an earlier release saved up to the current version. */
#pragma once

#include "record/record.h"

void migrate__rank(struct rank *rank, u64 version);
