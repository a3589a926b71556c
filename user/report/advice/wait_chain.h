/* Follows ranks that wait for each other's messages back to the one that began it. */
#pragma once

#include "record/record.h"

/*
 * A new array of const struct rank *, each of which waits for the next; the last waits for none.
 * It starts at first, whose lateness costs another rank late_ns; or, if that is NULL, at the end
 * of the longest such chain. It is empty if the ranks wait in a circle.
 */
GPtrArray *wait_chain__follow(const struct record *record, const struct rank *first,
                              double late_ns);
