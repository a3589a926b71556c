/* The sampled message queues, in the text and JSON reports. */
#pragma once

#include "report/text/sections.h"

/* Each receive searches the queue from its start, which shows from about this length. */
#define FLOOD_MESSAGES 100

section_writer section__queues;

void queues__write_json(GString *json, const struct rank *rank);
