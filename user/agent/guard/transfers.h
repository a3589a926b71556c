/* The bytes that a system call has moved for the program, between its memory and a file. */
#pragma once

#include "agent/guard/context.h"

bool transfers__is_one(long number);
/* The context is the program's own, just after the call. It needs the lock, and the pages open. */
void transfers__judge(long number, const struct context *context);
