/* Puts true return addresses back on a job's stacks, where return probes have replaced them. */
#pragma once

#include <sys/types.h>

#include "capture/kernel.h"

struct ring_buffer;

/* Consuming the result answers the threads that bpf/guard.h holds. NULL with errno on failure. */
struct ring_buffer *returns__open_requests(const struct kernel *kernel, int ring_fd,
                                           int stopped_map);

/*
 * For calls that are still in progress in these processes (a set of pids), and whose probes are
 * gone. lister_fd is the program list_returns. Calls pass_time while it waits for a thread.
 */
void returns__restore_abandoned(int lister_fd, GHashTable *pids, void (*pass_time)(void *context),
                                void *context);
