/* The JSON report's members for time series, windows and nodes. */
#pragma once

#include "record/record.h"

void json_epochs__series(GString *json, const struct rank *rank);
void json_epochs__window(GString *json, const struct window *window);
void json_epochs__nodes(GString *json, const struct record *record);
