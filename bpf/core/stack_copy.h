/* Copies the top of the current thread's stack, for the tracer to walk. */
#pragma once

#include "bpf/core/base.h"

#define STACK_PIECE_BYTES 4096 /* no larger than any page, so the copy stops at the stack's end */

/* Returns how many bytes could be read. The verifier needs room_bytes to be a constant. */
INLINE u64 copy_stack(u8 *to, u64 room_bytes, u64 sp)
{
    u64 copied = 0;

    for (u64 i = 0; i < room_bytes / STACK_PIECE_BYTES; i++) {
        u64 address = sp + copied;
        u64 piece = STACK_PIECE_BYTES - address % STACK_PIECE_BYTES;
        u64 offset = bounded(copied, room_bytes - STACK_PIECE_BYTES + 1);

        if (bpf_probe_read_user(to + offset, bounded(piece, STACK_PIECE_BYTES + 1),
                                (void *)address))
            break;
        copied += piece;
    }
    return copied;
}
