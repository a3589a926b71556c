/* The checks, in the order in which they are shown. */
#pragma once

#include "capture/kernel/options.h"
#include "doctor/checkup.h"

#define NEEDS_PRIVILEGE "only a privileged process can try this"

/* The settings by which an administrator forbids tracing. */
void checks__policy(struct checkup *checkup);
void checks__kernel(struct checkup *checkup, bool privileged);
void checks__perf_events(struct checkup *checkup, bool privileged);
/* Starts a tracer as `run` would, on nothing but itself. */
void checks__trial(struct checkup *checkup, bool privileged, const struct capture_options *options);

/* The text of a file in /proc or /sys, without the line end; NULL if it cannot be read. */
char *checks__read_setting(const char *path);
