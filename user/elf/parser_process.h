/* Starting and ending one parser. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "bpf/shared/types.h"

struct parser_process {
    pid_t pid, parent; /* 0 unless it runs */
    int socket_fd;
};

/* Waits until it is confined. Returns 0 or a negative errno. It dies with the calling thread. */
int parser_process__start(struct parser_process *process, u64 deadline_ns);
/* False in a copy that fork has made. */
bool parser_process__is_running(const struct parser_process *process);
/* Does not wait, since the process may be stuck on a file server. */
void parser_process__end(struct parser_process *process);
/* Returns whether all that were ended are gone. */
bool parser_process__reap(void);
