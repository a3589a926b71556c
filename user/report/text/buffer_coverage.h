/* How much --check-buffers covered, over all ranks. */
#pragma once

#include "report/text/sections.h"

section_writer section__buffers;
/* Writes the member "buffers", which is null if no rank was checked. */
void buffer_coverage__json(GString *json, const struct record *record);
