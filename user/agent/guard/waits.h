/*
 * Without keys, a thread that waited with the pages open would keep them open for all. So it waits
 * with them closed, and what the kernel would write to its memory goes to the thread's record.
 *
 * These are for the handler, without the lock.
 */
#pragma once

#include "agent/guard/context.h"
#include "agent/guard/threads.h"

/* Sets the thread's unheld_call, if the system call that it is about to make is such a wait. */
void waits__begin(struct guard_thread *thread, struct context *context, long number);
/* The context is the program's own, either at the call or after it. */
void waits__end(struct guard_thread *thread, struct context *context);
