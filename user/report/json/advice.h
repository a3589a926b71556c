/* The JSON report's "advice" member. */
#pragma once

#include "report/analysis/summary.h"

void json_advice__write(GString *json, const struct summary *summary);
