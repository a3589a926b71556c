/* IPM's log and the syslog line of each job. Call these with the invoker's rights to files. */
#pragma once

#include "delivery/request.h"

/* Finds out, before the job starts, whether its log can be written. */
bool ipm_delivery__check(const struct trace_request *request, GError **error);

/* The number counts the jobs of this tracer from 1. Reports its own failures. */
void ipm_delivery__send(const struct trace_request *request, struct record *record,
                        unsigned number);
