/* Describes a finished trace in its job's record. */
#pragma once

#include "capture/collect/trace_spool.h"
#include "capture/state/state.h"

/* Whether messages are numbered wrongly once a call of this kind goes unseen. */
bool trace_harvest__counts_messages(const struct call_rule *rule);

void trace_harvest__rank(const struct tracee *tracee, const struct trace_spool *spool,
                         const struct trace_tally *tally, struct record *record);
/* Follows the ranks. */
void trace_harvest__job(const struct session *session, const struct trace_spool *spool,
                        struct record *record);
