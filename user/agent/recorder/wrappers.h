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

struct ended_repeat {
    struct repeat *repeat;
    u64 result;
    s64 cycles; /* if it was clocked */
    bool is_clocked, is_alike;
};

/* For a repeat that has ended in any way but the usual. */
void wrappers__end_repeat(struct recorder_thread *thread, const struct wrapped_call *call,
                          const struct ended_repeat *ended);
/* With the recorder's lock. */
void wrappers__count_marker(void);
void wrappers__add_up(struct repeat *repeat);
/* Room for so many statuses, which lasts until the thread's next outermost call; or NULL. */
void *wrappers__many_statuses(struct recorder_thread *thread, s32 count);
/* Called in a process that has forked before MPI_Init, when it gets there. */
void wrappers__on_unrecorded_init(void (*handler)(void));
