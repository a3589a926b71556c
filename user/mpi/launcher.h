/* Which job a process belongs to, from what its launcher left in /proc. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "bpf/shared/types.h"

/* The strings are interned, and are the job's own untrusted text. */
struct identity {
    const char *job_id;  /* short, for people: the scheduler's id if there is one */
    const char *job_key; /* equal for the ranks of one launch, and for no others */
    const char *command;
    const char *program;        /* without its folder */
    s32 rank, size, local_size; /* -1 if unknown */
    const char *node_list;      /* the launch's nodes, as Slurm writes them; NULL if unknown */
    const char *node_name;      /* this one's name in that list */
    u32 node_count;             /* 0 if unknown */
    uid_t uid;
    gid_t gid;
    bool is_protected; /* set-uid or not dumpable: its user may not look into it */
};

/* Returns 0 or a negative errno. */
int launcher__identify(pid_t pid, struct identity *identity);

/* A variable that the process was started with, to be freed with g_free(); or NULL. */
char *launcher__getenv(pid_t pid, const char *name);
