/* The sampled message queues, in the text and JSON reports. */
#pragma once

#include "report/sections.h"

section_writer section__queues;

void queues__write_json(GString *json, const struct rank *rank);
