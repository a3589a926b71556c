/*
 * Classic uprobes, as named events of tracefs.
 *
 * A name lets several perf events share one probe. One of them, the reaper's, carries the BPF
 * program. The others only say which processes trap, and unlike the last they close at once.
 *
 * Each event has a single probe. It could have many, but older kernels then free them while in use
 * if anyone deletes the event, as `perf probe --del '*'` does.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

#include "bpf/shared/types.h"

struct uprobe_event {
    u64 file_offset, cookie;
    int program_fd;
    int padding;
};

bool uprobe_events__start(GError **error);
/* Leaves every event to the reaper. */
void uprobe_events__stop(void);
/* Without a mount of its own. */
bool uprobe_events__are_writable(void);

/* Returns the new event's id, or a negative errno. It traps nobody yet. */
int uprobe_events__define(const struct uprobe_event *event, int file_fd, u32 batch);
/* The process traps until the descriptor is closed. Returns that, or a negative errno. */
int uprobe_events__switch_on(int id, pid_t pid);
void uprobe_events__release(u32 batch);
/* Keeps all reapers from starting a removal, until the main loop has been quiet for a moment. */
void uprobe_events__pause_reapers(void);
/*
 * For the removal that was under way as the pause began. It would later wait for any held thread,
 * with a lock that the attach for that very thread needs.
 */
void uprobe_events__await_removal(void);
