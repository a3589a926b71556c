/*
 * Two tables, for loads and for stores, with a count for every four bytes: of the buffers that
 * forbid such an access there. Addresses 512 MiB apart share one, so a count is only a suspicion.
 */
#pragma once

#include "agent/guard/kernel.h"

#define SHADOW_GRANULE_BYTES 4
#define SHADOW_COUNTS (1ULL << 27)

bool shadow__start(void);
const u8 *shadow__table(bool for_stores);
/* These need the lock. The first takes the memory for the counts, or returns false. */
bool shadow__prepare(bool for_stores, u64 start, u64 bytes);
/* The change is 1 or -1. */
void shadow__change(bool for_stores, u64 start, u64 bytes, int change);
