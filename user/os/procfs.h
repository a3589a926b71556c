/* Reads /proc. */
#pragma once

#include <glib.h>
#include <sys/types.h>

#include "bpf/shared/types.h"

/* The text of /proc/PID/NAME, or NULL. */
char *procfs__read(pid_t pid, const char *name);
/* What follows "KEY:" at the start of a line, blanks skipped; "" if there is no such line. */
const char *procfs__field(const char *text, const char *key);
u64 procfs__number(const char *text, const char *key);
/* Whether it still runs the program that it was forked from. */
bool procfs__has_not_run_exec(pid_t pid);

/* Arrays of pid_t. */
GArray *procfs__processes(void);
GArray *procfs__threads(pid_t pid);
/* The process, then all below it, parents before children. */
GArray *procfs__family(pid_t pid);
