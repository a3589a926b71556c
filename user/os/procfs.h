/* Reads /proc. What a process can influence there is untrusted. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

#include "bpf/shared/types.h"

/* The text of /proc/PID/NAME, or NULL with errno set. */
char *procfs__read(pid_t pid, const char *name);
/* Likewise of a thread's file, up to 1 KiB. */
char *procfs__read_task(pid_t pid, pid_t tid, const char *name);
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

struct task_status {
    char name[16], state;
    bool is_kernel_thread;
    u32 cpu; /* that it last ran on */
    u64 cpu_ticks;
};

struct schedstat {
    u64 running_ns, runnable_ns;
    u64 slices; /* how often it came onto a CPU */
};

/* These return 0 or a negative errno. */
int procfs__lineage(pid_t pid, struct lineage *lineage);
int procfs__task_status(pid_t pid, pid_t tid, struct task_status *status);
int procfs__schedstat(pid_t pid, pid_t tid, struct schedstat *schedstat);
int procfs__owner(pid_t pid, uid_t *uid, gid_t *gid);

/* The effective user, found much more quickly; NO_USER if the process has gone. */
uid_t procfs__user(pid_t pid);
#define NO_USER ((uid_t)-1)

/* Whether its memory is the user's, which it ceases to be early in the exec of a set-uid program.
 */
bool procfs__is_dumpable_for(pid_t pid, uid_t uid);
/* Whether it has capabilities in this process's user namespace. */
bool procfs__has_capabilities(pid_t pid);
/* Whether it runs as the user and has gained no privilege, so that the user could debug it. */
bool procfs__is_open_to(pid_t pid, uid_t uid);
/* 0 if unknown. */
u64 procfs__resident_bytes(pid_t pid);

/* Arrays of pid_t. */
GArray *procfs__processes(void);
GArray *procfs__threads(pid_t pid);
/* The process, then all below it, parents before children. */
GArray *procfs__family(pid_t pid);

/* Makes this process the first to go if the node runs out of memory. */
void procfs__volunteer_for_oom_kill(void);
