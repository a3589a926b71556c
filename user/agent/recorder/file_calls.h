/* Wrappers of the C library's functions on files. They miss direct system calls and POSIX AIO. */
#pragma once

#include "agent/recorder/state.h"

/* Leads the process's calls through them, if that has not been done, and tells the tracer. */
void file_calls__watch(struct rank_segment *segment);
