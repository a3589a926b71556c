/* Tries out the kernel's uprobes, for features.c. */
#pragma once

#include <stdbool.h>

bool hazards__has_multi_links(void);
/* Whether a multi-uprobe link for one process sees all its threads. */
bool hazards__filter_sees_threads(void);
/* Whether a return probe makes a system call that a seccomp filter may refuse. */
bool hazards__seccomp_sees_returns(void);
/* Whether a filter that this process is under refuses that call. */
bool hazards__own_filter_refuses_returns(void);
