/*
 * The threads that are older than the guard. One that it did not supervise could take its signals
 * from it, or fail on a closed page, so it starts only if it can take them all in.
 */
#pragma once

#include <stdbool.h>

/* Whether they all come to sleep where a signal goes unnoticed, and only this thread can wake one.
 */
bool elders__are_at_rest(void);
/* Once this thread is supervised. False if one could not be. */
bool elders__adopt(void);
