/*
 * Continues the processes that bpf/discovery.h has stopped: one at a time for the tracer, and all
 * of them, from a process of its own, once the tracer has ended in whatever way or is overdue.
 */
#pragma once

#include "capture/kernel.h"

/* Must run before there are threads or links. Returns the descriptor whose closing alerts it. */
int guardian__start(const struct kernel *kernel, GError **error);

bool guardian__is_stopped(const struct kernel *kernel, const struct stop *stop);
void guardian__continue(const struct kernel *kernel, const struct stop *stop);
void guardian__continue_all(const struct kernel *kernel);
