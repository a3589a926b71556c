/* Chooses the jobs that /metrics shows. */
#pragma once

#include "monitor/exposition.h"
#include "pvar/service.h"

#define METRICS_LINGER_S 300

struct metrics;

struct metrics *metrics__new(const struct service *service);
void metrics__free(struct metrics *metrics);

/* Takes the ranks. Their figures linger, or a job between two scrapes would go unseen. */
void metrics__note_end(struct metrics *metrics, struct record *record);
void metrics__write(struct metrics *metrics, struct exposition *page);
