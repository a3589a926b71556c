/*
 * Shares the main loop's time among users. Work waits in its user's queue, and each round of the
 * loop does one piece, for the user who has lately had the least time. So one who is alone gets all
 * of it, and another waits for one piece of theirs, not for all.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

struct turns;

struct turn {
    void (*take)(void *subject, void *data);
    void *subject;
    void *data;
    GDestroyNotify free_data; /* once it is taken or cancelled; may be NULL */
    /* Goes before its user's other work, and before that of users who have had nearly as much. */
    bool is_urgent;
};

struct turns *turns__new(void);
/* Cancels those that wait. */
void turns__free(struct turns *turns);

void turns__add(struct turns *turns, uid_t user, struct turn turn);
void turns__cancel(struct turns *turns, const void *subject);
/* How many of the user's wait, other than urgent ones. */
unsigned turns__waiting(const struct turns *turns, uid_t user);
