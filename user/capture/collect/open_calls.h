/* No probe sees a thread leave a call by an exception or a jump, but its stack shows that it has.
 */
#pragma once

#include "capture/state/state.h"

/* Marks the views of such threads, whose calls would else seem to last until their next. */
void open_calls__check(const struct session *session, u64 began_before_ns);
