/* Saves a job's trace beside its record. Call these with the invoker's rights to files. */
#pragma once

#include "capture/kernel/options.h"
#include "record/record.h"

bool trace_delivery__check(const struct trace_options *options, GError **error);
/* Before the record is saved. */
void trace_delivery__name(struct record *record, const char *record_path);
/* Names the trace so far after a checkpoint, which then refers to it. */
void trace_delivery__reveal(struct record *record, const char *checkpoint_path);
/* After the record is saved, so that an earlier record keeps its trace if this one cannot be saved.
 */
bool trace_delivery__save(struct record *record, const char *record_path);
