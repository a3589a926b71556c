/*
 * Sees every load and store that the program makes to chosen bytes.
 *
 * Their pages are closed. A thread that faults on one goes on in a copy of its code, which checks
 * each access against the very bytes, so a neighbour costs no further fault.
 */
#pragma once

#include "agent/guard/common.h"

/* count blocks of length bytes, a stride apart. */
struct covered_run {
    u64 start, length, stride, count;
};

struct cover {
    u64 owner; /* any number but 0 */
    bool loads, stores;
    u32 run_count;
    /* They come by their start. */
    struct covered_run (*run_at)(const void *runs, u32 index);
    const void *runs;
};

/* While the process has one thread, so that all later ones find the keys open. */
void guard__take_keys(void);
/* If it cannot start, it notes why, and is over. */
void guard__start(struct guard_area *area, const struct guard_client *client);
/* What the thread does meanwhile is not judged, and it finds the pages open. */
void guard__set_in_mpi(bool is_in_mpi);

/* The rest needs the lock. */
/* Once MPI has opened its transports. */
void guard__check_transports(void);
/* All of it, or else nothing. */
bool guard__cover(const struct cover *cover);
void guard__uncover(const struct cover *cover);
