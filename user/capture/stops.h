/* Continues the processes that bpf/discovery.h has stopped. Each takes the map "stopped". */
#pragma once

#include <stdbool.h>

#include "bpf/shared.h"

bool stops__has(int stopped_map, const struct stop *stop);
bool stops__any_began_before(int stopped_map, u64 time_ns);
void stops__end(int stopped_map, const struct stop *stop);
/* But for those of escapes. */
void stops__end_all(int stopped_map);
