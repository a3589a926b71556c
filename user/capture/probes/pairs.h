/* The probes of --pair, and whether they see what they are meant to. */
#pragma once

#include "capture/state/state.h"

/* For each module that the process has newly mapped. */
void pairs__probe(struct tracee *tracee, struct module *module);
/* Follows, or gives up on, functions that the process has hooked since they were probed. */
void pairs__check(struct tracee *tracee);
/* Why the pair's handles are not known; or NULL if they are. */
const char *pairs__problem(const struct tracee *tracee, unsigned pair);
/* NULL if no pair is probed. */
struct probe_set *pairs__probe_set(const struct tracee *tracee);
/* What it leaves is freed with g_free(). */
void pairs__detach(struct tracee *tracee);
