/*
 * A process that does for the job what must not depend on the tracer. It continues the processes
 * that bpf/discovery.h has stopped if the tracer is dead or overdue. It answers bpf/guard.h, and
 * keeps the guards until no return probe is left on any stack.
 */
#pragma once

#include "capture/kernel.h"

/* Must run before there are threads or links. */
struct guardian *guardian__start(const struct kernel *kernel, GError **error);
/* Once every return probe is off. Waits briefly for the process to finish. */
void guardian__dismiss(struct guardian *guardian);

/* Gives it a copy of a guard's link. */
void guardian__keep(struct guardian *guardian, pid_t pid, int link);
/* Once the process has ended, or its return probes are off. */
void guardian__release(struct guardian *guardian, pid_t pid);
