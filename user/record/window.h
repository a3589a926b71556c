/* Narrows a record to a stretch of its time. */
#pragma once

#include "record/record.h"

/* When the job's time began: the earliest start of a rank with a series. 0 if none has one. */
u64 window__origin_unix_ns(const struct record *record);

/*
 * A new record of the epochs between two times, which count from the origin. It has only the
 * figures that a series holds, and its window member says which times it really covers.
 */
struct record *window__cut(const struct record *record, u64 from_ns, u64 to_ns, GError **error);
