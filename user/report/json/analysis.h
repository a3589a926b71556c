/* The JSON report's "analysis" member. */
#pragma once

#include "report/analysis/summary.h"

void json_analysis__write(GString *json, const struct summary *summary);
/* A rank's "communicators" and "waited_for" members. */
void json_analysis__rank(GString *json, const struct rank *rank);
