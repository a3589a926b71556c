/* What the tracer does for the basic programs, whose probes cannot wait. */
#pragma once

#include "capture/state/state.h"

/* For after an event from a probe has been answered. */
void basic_answers__finish(struct tracee *tracee, const struct event *event);
/* Pages in the module's constants, where the names of regions are, since no probe can. */
void basic_answers__page_in(const struct tracee *tracee, const struct module *module);
