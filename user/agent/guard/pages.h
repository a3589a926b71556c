/*
 * Closes pages to the program. A protection key closes them to each thread by itself, and to no
 * other process. Without keys, mprotect closes them while no thread holds them open.
 *
 * All of this needs the lock.
 */
#pragma once

#include "agent/guard/common.h"

enum page_level {
    PAGE_OPEN,
    PAGE_READ_ONLY,
    PAGE_CLOSED,
};

bool pages__start(void);
/* If it fails, it notes why, and the owner's pages are to be removed. */
bool pages__add(u64 owner, u64 start, u64 end, enum page_level level);
void pages__remove(u64 owner);
void pages__remove_all(void);
/* Whether the owner, or with 0 any, has a page in the range. */
bool pages__meet(u64 owner, u64 start, u64 end);
/* How many ranges have been removed. */
u64 pages__removals(void);

/* Does nothing with keys. */
void pages__hold(struct guard_thread *thread, bool holds);
/* Without keys, tells whether the thread runs the program's own code. Holding ends that. */
void pages__expose(struct guard_thread *thread, bool is_exposed);

/* The most system calls that it takes to close the pages again: none with keys. */
u32 pages__calls_to_close(void);

/* What the kernel reads and writes for a thread at any moment, so that it must stay open. */
void pages__of_thread(u64 thread_pointer, u64 *start, u64 *end);
/* Where a thread announces a restartable sequence; 0 if the C library has none. */
u64 pages__sequence_word(u64 thread_pointer);
