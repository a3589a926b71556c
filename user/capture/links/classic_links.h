/* Stands in for multi-uprobe links, with a classic uprobe for each probe. */
#pragma once

#include "capture/links/uprobe_events.h"

/* Links are numbered from here, above any descriptor. */
#define FIRST_CLASSIC_LINK (1 << 30)

/* Returns the link's number, or a negative errno. Notes the time after each probe. */
int classic_links__attach(int file_fd, const struct uprobe_event *events, size_t count, pid_t pid,
                          volatile u64 *progress_ns);
void classic_links__close_later(int link);
/* Once every link is closed. */
void classic_links__stop(void);
