/* The tracer's side of bpf/shared/shares.h. Without a share in the settings, nothing is refused. */
#pragma once

#include <sys/types.h>

#include "capture/kernel/kernel.h"

/* An id for a new tracee of this user. */
u32 shares__new_id(struct kernel *kernel, uid_t user);

/* Takes one entry for the user of the tracee with this id, unless that is beyond their share. */
bool shares__take(const struct kernel *kernel, enum room_index room, u32 id);
void shares__give_back(const struct kernel *kernel, enum room_index room, u32 id);

/* Of a ring, by RING_ENTRY_BYTES(). */
void shares__give_back_bytes(const struct kernel *kernel, enum room_index room, u32 id, s32 bytes);

/* Sets an entry of one of MAPS_BY_TRACEE. Returns whether there was room. */
#define SHARES_PUT(kernel, name, key, value)                                                       \
    shares__put(kernel, MAP_FD(kernel, name), name##_room, key, value)
bool shares__put(const struct kernel *kernel, int map_fd, enum room_index room, const void *key,
                 const void *value);
