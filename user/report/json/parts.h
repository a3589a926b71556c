/* Pieces of the JSON report. */
#pragma once

#include "report/analysis/summary.h"

/* The members file, line, function, module and offset of the innermost frame, then the stack. */
void json_parts__place(GString *json, const struct stack *stack);
/* The scratch groups hold struct site. */
void json_parts__rank(GString *json, const struct rank *rank, struct groups *scratch);
/* What has no time series is null or absent. */
void json_parts__rank_in_window(GString *json, const struct rank *rank);
/* The member "calls", from an array of struct call. */
void json_parts__calls(GString *json, const GArray *calls);
/* The members of an overhead object. */
void json_parts__overhead(GString *json, const struct overhead *overhead);
/* Every rank of an array of struct rank_range. */
void json_parts__ranks(GString *json, const char *key, const GArray *ranges);
