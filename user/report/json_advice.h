/* The JSON report's "advice" member. */
#pragma once

#include "report/summary.h"

void json_advice__write(GString *json, const struct summary *summary);
