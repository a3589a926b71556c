#include "elf/patch.h"

#include <string.h>

#define MAX_INSTRUCTIONS 6 /* a landing pad, four moves and a jump */

size_t patch__breakpoint_bytes(const u8 *live, const u8 *stored G_GNUC_UNUSED, size_t bytes)
{
    u32 word = 0;

    memcpy(&word, live, MIN(bytes, sizeof(word)));
    return (word & 0xffe0001f) == 0xd4200000 ? sizeof(word) : 0; /* brk */
}

/* Either a direct branch, or one through a register that is built up 16 bits at a time. */
bool patch__follow_jump(struct space *space, u64 *address)
{
    u64 registers[32] = {0};

    for (u64 at = *address; at < *address + MAX_INSTRUCTIONS * sizeof(u32); at += sizeof(u32)) {
        u32 word;

        if (space__read(space, at, &word, sizeof(word)))
            return false;

        u64 *written = &registers[word & 31];
        unsigned shift = (word >> 21 & 3) * 16;

        if ((word & 0xdf800000) == 0xd2800000) { /* movz, or with bit 29 movk */
            *written = word >> 29 & 1 ? *written & ~(0xffffULL << shift) : 0;
            *written |= (u64)(word >> 5 & 0xffff) << shift;
        } else if ((word & 0xfc000000) == 0x14000000) { /* b */
            *address = at + ((s32)(word << 6) >> 4);
            return true;
        } else if ((word & 0xfffffc1f) == 0xd61f0000) { /* br */
            *address = registers[word >> 5 & 31];
            return true;
        } else if ((word & 0xffffff3f) != 0xd503241f) { /* bti */
            return false;
        }
    }
    return false;
}
