/* Loads the basic programs, which serve kernels that lack an optional feature. */
#pragma once

#include <glib.h>

#include "bpf/shared/maps.h"

/* As the skeleton's own open, with the same maps and programs. Sets errno on failure. */
struct programs *basic__open(void);
/* For after the maps have been sized. */
void basic__adapt(struct programs *skeleton, const struct settings *settings);
