/* The monitor's maps serve all users at once. This keeps any one of them from filling a map. */
#pragma once

#include "bpf/shared/types.h"

/* The hash maps whose keys begin with a tracee's id. */
// clang-format off
#define MAPS_BY_TRACEE(X)                                                                          \
    X(labels) X(region_calls) X(pcontrol_sites) X(counts) X(live_comms) X(freed_comms)             \
    X(comm_ordinals) X(collectives) X(meetings) X(waits) X(functions) X(sites) X(peers)            \
    X(findings) X(topologies) X(stacks) X(unwind_steps) X(handles) X(channels) X(traced_regions)   \
    X(return_sites) X(file_groups) X(python_codes) X(python_texts) X(files) X(open_files)          \
    X(sent_routes) X(received_routes)
// clang-format on

/* The last two are rings, whose room is counted in bytes until the tracer has dealt with them. */
#define SHARED_MAPS(X) MAPS_BY_TRACEE(X) X(spills) X(views) X(processes) X(events) X(samples)

/* A ring's entries soon go, so the setting need not limit them. */
#define RING_SHARE 50
#define RING_ENTRY_BYTES(bytes) ((bytes) + 8)

#define NAME_ROOM(map) map##_room,
enum room_index {
    SHARED_MAPS(NAME_ROOM) ROOM_COUNT,
    members_room = ROOM_COUNT, /* under the monitor, only a process with a slot is a member */
    graves_room = ROOM_COUNT,  /* is never full */
};

/* Each user has an account, whose number is the remainder of their tracees' ids. */
#define MAX_ACCOUNTS 256

/* Who has the entries of one map. */
struct room {
    u32 capacity, total;
    u32 held[MAX_ACCOUNTS];
};

static inline __attribute__((always_inline)) void count_in_room(struct room *room, u32 id,
                                                                s32 change)
{
    __sync_fetch_and_add(&room->held[id % MAX_ACCOUNTS], change);
    __sync_fetch_and_add(&room->total, change);
}

/* A user may have a percentage of what the others leave, so some is always left for the next. */
static inline __attribute__((always_inline)) bool has_room(const struct room *room, u32 id,
                                                           u32 percent)
{
    s64 own = (s32)room->held[id % MAX_ACCOUNTS];

    return (own + 1) * 100 <= (room->capacity + own - (s32)room->total) * percent;
}
