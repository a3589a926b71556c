/*
 * Tells of each executable file that any process maps, by perf's records of that. They come after
 * the fact, so no process waits, and the kernel takes no lock for them that others would need.
 */
#pragma once

#include <glib.h>
#include <sys/types.h>

#include "elf/maps.h"

struct mmap_events;

struct mmap_events_client {
    /* version differs between files that have had the same inode, where the file system tells. */
    void (*mapped)(pid_t pid, const struct maps_line *line, u64 version, void *context);
    void (*lost)(void *context);
    void (*replaced)(pid_t pid, void *context); /* by exec; may be NULL */
    void *context;
};

/* NULL, with errno set, on failure. */
struct mmap_events *mmap_events__start(const struct mmap_events_client *client);
void mmap_events__stop(struct mmap_events *events);
