/* Fills the structs of a record from parsed JSON, checking every value. */
#pragma once

#include <jansson.h>

#include "record/schema.h"

/* Returns the header's table of stacks, as interned struct stack pointers. */
GPtrArray *decode__stacks(const json_t *header, GError **error);
/* The struct must have been initialised. After a failure it can still be cleared. */
bool decode__object(const json_t *json, const struct schema *schema, const GPtrArray *stacks,
                    void *object, GError **error);
