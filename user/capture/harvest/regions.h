/* The part of the harvest that deals with regions, tags and counters. */
#pragma once

#include "capture/harvest/parts.h"

void harvest__regions(struct harvest *harvest, void (*add_counters)(struct harvest *));

/* These serve only while that adds the counters. */

typedef void region_visitor(struct region *region, void *context);
/* Visits the region with the kernel's id, and those around it. */
void harvest__for_regions(const struct rank_builder *builder, u64 id, region_visitor *visit,
                          void *context);
/* Whether some of the process's calls went by without probes, or with the trace off. */
bool harvest__missed_calls(const struct tracee *tracee);
