/* Waits for many processes to end, at the cost of one descriptor to each turn of the main loop. */
#pragma once

struct exit_notifier;

/* Calls on_exit from the main loop until the watch is freed. NULL, with errno set, on failure. */
struct exit_notifier *exit_notifier__new(int pidfd, void (*on_exit)(void *context), void *context);
/* Must come before the pidfd is closed. */
void exit_notifier__free(struct exit_notifier *notifier);
