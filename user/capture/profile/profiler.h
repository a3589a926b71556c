/*
 * Finds where the ranks' threads spend their time.
 *
 * A clock samples the stacks of running threads: one on each CPU with BPF, else one on each thread.
 * The tracer polls the others. Either way, stack_path.c turns a copy of the stack into the frames
 * that enter the rank's call tree.
 */
#pragma once

#include "capture/state/state.h"

/* Sampling then goes on by a timer of its own. Does nothing the second time. */
void profiler__start(struct tracee *tracee);
/* Takes the samples that are waiting, so that the trees are up to date. */
void profiler__catch_up(struct session *session);
/* Keeps the profile, until it is forgotten. */
void profiler__stop(struct tracee *tracee);
void profiler__forget(struct tracee *tracee);
