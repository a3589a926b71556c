/* What /proc says about how a process was started. The process is untrusted. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

#include "bpf/shared/types.h"

/* NULL-terminated lists, to be freed with g_strfreev(); NULL with errno set on failure. */
char **process__environment(pid_t pid);
char **process__arguments(pid_t pid);
/* The ids of the first thread's children, oldest first. */
char **process__children(pid_t pid);

struct lineage {
    pid_t parent;
    u64 start_ticks; /* with the id, this tells a process from all others since boot */
};

/* These return 0 or a negative errno. */
int process__lineage(pid_t pid, struct lineage *lineage);
int process__owner(pid_t pid, uid_t *uid, gid_t *gid);

/* Whether it runs as the user and has gained no privilege, so that the user could debug it. */
bool process__is_open_to(pid_t pid, uid_t uid);

/*
 * Opens a thread's memory for pwrite; or returns -1. Check only afterwards that the write is still
 * wanted. The descriptor stays with this program, while the id may pass to a set-uid one by exec.
 */
int process__open_memory(pid_t tid);
