/* Takes a call through the call model, and on to the library. */
#pragma once

#include "agent/recorder/hook_table.h"
#include "agent/recorder/model.h"

/* What an ignored status is replaced by. It is as large as any library's. */
struct status_room {
    u64 words[4];
};

/* The stubs call this. frame is the record of the caller's frame pointer and return address. */
u64 wrappers__enter(u32 index, const u64 *registers, const u64 *frame);
/* The call has its caller and its arguments. If may_repeat, the thread remembers it. */
u64 wrappers__call(const struct installed_hook *hook, struct wrapped_call *call, bool may_repeat);

/* Has the call model take a repeat that has turned out differently. time_ns is -1 if unknown. */
void wrappers__divert(const struct wrapped_call *call, u64 result, s64 time_ns);
/* Each takes the lock for its namesake in model.h or repeats.h. */
void wrappers__forget_calls(void);
void wrappers__arrive(u32 function, u64 comm, u64 start_ns);
void wrappers__depart(u64 time_ns);
void wrappers__add_up(struct repeat *repeat);

/* With the recorder's lock. */
void wrappers__count_marker(void);
/* Room for so many statuses, which lasts until the thread's next outermost call; or NULL. */
void *wrappers__many_statuses(struct recorder_thread *thread, s32 count);
/* Called in a process that has forked before MPI_Init, when it gets there. */
void wrappers__on_unrecorded_init(void (*handler)(void));
