/* The watches that a program sets itself through mpitrace.h. They come before MPI's buffers. */
#pragma once

#include "buffers/footprint.h"
#include "buffers/setup.h"

struct watches;

struct watches *watches__new(void);
void watches__free(struct watches *watches);

/* Whether a watch has the word at the address, and then its whole range. */
bool watches__cover(const struct watches *watches, u64 address, struct block *range);
/* For a hit on such a word; the fault has its stack already. */
void watches__take_hit(struct checker *checker, const struct access_note *hit, bool stores,
                       bool also_loads, struct fault *fault);

/* Answers the struct mpitrace_question at the address, if the thread still waits with the ticket.
 */
void watches__answer(struct checker *checker, const struct thread_view *view, u32 ticket,
                     u64 address);
