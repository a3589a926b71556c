/* Follows code that is loaded where other code has been. */
#pragma once

#include "bpf/core/threads.h"

VERIFIED_ONCE int tag_of_code(const struct process *process, u64 address)
{
    if (!process)
        return 0;
    for (u32 i = 0; i < MAX_CODE_RANGES && i < process->tagged_count; i++) {
        if (address >= process->tagged[i].start && address < process->tagged[i].end)
            return process->tagged[i].tag;
    }
    if (address >= process->tagged_overflow.start && address < process->tagged_overflow.end)
        return CODE_TAG_UNKNOWN;
    return 0;
}

INLINE u64 place_of_code(const struct process *process, u64 address)
{
    if (!process || !process->tagged_count)
        return address;
    return with_code_tag(address, (u32)tag_of_code(process, address));
}
