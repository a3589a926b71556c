/* IPM's environment variables. docs/reference/ipm.md says what each means. */
#pragma once

#include "delivery/request.h"

/* Applies each variable whose flag was not given. */
bool ipm_variables__apply(struct trace_request *request, GError **error);

/* Reads a list as --skip takes it, or with IPM's '+' between the names. */
bool ipm_variables__parse_noop(struct ipm_request *request, const char *list, GError **error);
