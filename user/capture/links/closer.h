/* Closes links and perf events aside. Their probes come off at once, but the kernel then waits. */
#pragma once

#include <stdbool.h>

/* For the calling thread, while it places or removes probes. */
void closer__outrank_ranks(bool outrank);

void closer__close(int fd);
/* While this is set, what is closed affects no process, and need not delay the tracer's exit. */
void closer__park(bool parks);
/* Waits for all that was not parked. */
void closer__finish(void);
