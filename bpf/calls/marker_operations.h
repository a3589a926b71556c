/* What the markers of mpitrace.h do to regions and tags. */
#pragma once

#include "bpf/core/regions.h"
#include "user/include/mpitrace.h"

INLINE void apply_marker(struct thread *thread, struct process *process, u32 operation,
                         const u64 *arguments)
{
    struct name name = {0};

    switch (operation) {
    case MPITRACE_OP_REGION:
        if ((s32)arguments[0] == 1) {
            read_name(&name, arguments[1], MAX_LABEL_BYTES);
            begin_region(thread, process, &name);
        } else if ((s32)arguments[0] == -1) {
            end_region(thread, process, false);
        }
        break;
    case MPITRACE_OP_EVENT:
        read_name(&name, arguments[0], MAX_LABEL_BYTES);
        count_tag(process, &name);
        break;
    case MPITRACE_OP_TRACE:
        set_paused(process, (s32)arguments[0] == 0);
        break;
    default:
        break;
    }
}
