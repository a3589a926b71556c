#include "parser/segments.h"

#include <elf.h>
#include <errno.h>
#include <glib.h>
#include <unistd.h>

const struct segment *segments__at(const struct segments *segments, u64 address)
{
    for (u32 i = 0; i < segments->count; i++) {
        const struct segment *segment = &segments->list[i];

        if (address - segment->address < segment->file_bytes)
            return segment;
    }
    return NULL;
}

bool segments__is_code(const struct segments *segments, u64 address)
{
    const struct segment *segment = segments__at(segments, address);

    return segment && (segment->flags & PF_X);
}

int segments__file_offset(const struct segments *segments, u64 address, u64 *offset)
{
    const struct segment *segment = segments__at(segments, address);

    if (!segment)
        return -ENOENT;
    *offset = segment->file_offset + (address - segment->address);
    return 0;
}

int segments__load_bias(const struct segments *segments, u64 start, u64 file_offset, u64 *bias)
{
    u64 page_mask = (u64)getpagesize() - 1;

    for (u32 i = 0; i < segments->count; i++) {
        const struct segment *segment = &segments->list[i];

        if ((segment->flags & PF_X) && file_offset >= (segment->file_offset & ~page_mask) &&
            file_offset < segment->file_offset + segment->file_bytes) {
            *bias = start - (segment->address - segment->file_offset + file_offset);
            return 0;
        }
    }
    return -ENOENT;
}

int segments__writable_span(const struct segments *segments, u64 *start, u64 *end)
{
    u64 lowest = UINT64_MAX, highest = 0;

    for (u32 i = 0; i < segments->count; i++) {
        const struct segment *segment = &segments->list[i];

        if (segment->flags & PF_W) {
            lowest = MIN(lowest, segment->address);
            highest = MAX(highest, segment->address + segment->memory_bytes);
        }
    }
    if (lowest >= highest)
        return -ENOENT;
    *start = lowest;
    *end = highest;
    return 0;
}
