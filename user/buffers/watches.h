/* The watches that a program sets itself through mpitrace.h. */
#pragma once

#include "buffers/footprint.h"
#include "buffers/setup.h"
#include "include/mpitrace.h"

struct watch {
    struct mpitrace_watch_info info;
    u64 place;                       /* where it was set */
    u64 guarded_since;               /* as in a buffer */
    struct block words[WATCHPOINTS]; /* if watchpoints serve it */
    unsigned word_count;
};

struct watches;

struct watches *watches__new(void);
void watches__free(struct watches *watches);

/* The oldest first, and NULL after the last. */
struct watch *watches__at(const struct watches *watches, guint index);
struct watch *watches__holding(const struct watches *watches, u64 address);
struct block watch__range(const struct watch *watch);

/* The fault has its stack already. Returns whether a callback has become due. */
bool watches__take_hit(struct checker *checker, struct watch *watch, const struct access_note *hit,
                       bool stores, bool also_loads, struct fault *fault);

/* For any question but that for the stack, which the thread asks just before the address. */
int watches__answer(struct checker *checker, struct mpitrace_question *question, u32 tid,
                    u64 return_address);
