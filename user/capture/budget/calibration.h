/*
 * Measures what a probed call costs on this node, by running the real programs on functions of the
 * tracer's own. The cost depends on the kernel, the CPU and the load, so it is measured again
 * while the job runs.
 */
#pragma once

#include "capture/state/state.h"

/* Waits for those programs first. No call can be probed before this has succeeded. */
bool calibration__start(struct session *session, GError **error);
/* The start, if the command was let go before it. If that fails, the agents record alone. */
void calibration__catch_up(struct session *session);
void calibration__tick(struct session *session, u64 now_ns);
void calibration__stop(struct session *session);

/* In assembly, for the instructions that are probed: a pair, and a lone one of each kind. */
void calibration_call(void);
void calibration_call_exit(void);
void calibration_trap(void);
void calibration_step(void);
