/*
 * Parses JSON into memory that each thread uses over and over. On the heap, a line's many small
 * values would scatter among the ranks that were read before, and each rank would take longer.
 */
#pragma once

#include <jansson.h>

/* As json_loadb(). Release the value on the same thread, and soon. */
json_t *json_scratch__load(const char *text, size_t length, json_error_t *problem);
