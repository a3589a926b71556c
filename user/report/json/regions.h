/* A rank's regions, tags, counters and rates in the JSON report. */
#pragma once

#include "report/analysis/summary.h"

void json_regions__rank(GString *json, const struct rank *rank);
