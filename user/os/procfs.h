/* Reads /proc. What a process can influence there is untrusted. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

#include "bpf/shared/types.h"

/* The text of /proc/PID/NAME, or NULL with errno set. */
char *procfs__read(pid_t pid, const char *name);
/* What follows "KEY:" at the start of a line, blanks skipped; "" if there is no such line. */
const char *procfs__field(const char *text, const char *key);
u64 procfs__number(const char *text, const char *key);

/* NULL-terminated lists, to be freed with g_strfreev(); NULL with errno set on failure. */
char **procfs__environment(pid_t pid);
char **procfs__arguments(pid_t pid);
/* The ids of the first thread's children, oldest first. */
char **procfs__children(pid_t pid);

struct lineage {
    pid_t parent;
    u64 start_ticks;       /* with the id, this tells a process from all others since boot */
    bool has_not_run_exec; /* since it was forked */
};

/* These return 0 or a negative errno. */
int procfs__lineage(pid_t pid, struct lineage *lineage);
int procfs__owner(pid_t pid, uid_t *uid, gid_t *gid);

/* Whether it runs as the user and has gained no privilege, so that the user could debug it. */
bool procfs__is_open_to(pid_t pid, uid_t uid);
/* 0 if unknown. */
u64 procfs__resident_bytes(pid_t pid);

/* Arrays of pid_t. */
GArray *procfs__processes(void);
GArray *procfs__threads(pid_t pid);
/* The process, then all below it, parents before children. */
GArray *procfs__family(pid_t pid);
