#include "elf/hooks.h"

#include <string.h>
#include <unistd.h>

/* Enough for a landing pad and the start of a jump after it. */
#define COMPARED_BYTES 16

/* The length of what a probe or a debugger has put at the start of live; 0 if there is none. */
static size_t breakpoint_bytes(const u8 *live, const u8 *stored, size_t left)
{
#ifdef __aarch64__
    u32 word;

    (void)stored;
    if (left < sizeof(word))
        return 0;
    memcpy(&word, live, sizeof(word));
    return (word & 0xffe0001f) == 0xd4200000 ? sizeof(word) : 0;
#else
    /* The kernel may turn a probe on this no-op into a call. */
    static const u8 nop[] = {0x0f, 0x1f, 0x44, 0, 0};

    if (*live == 0xe8 && !memcmp(stored, nop, MIN(left, sizeof(nop))))
        return sizeof(nop);
    return *live == 0xcc;
#endif
}

static bool find_address(const struct space *space, const struct module *module, u64 offset,
                         u64 *address)
{
    size_t count;
    const struct mapping *mappings = space__mappings(space, &count);

    for (size_t i = 0; i < count; i++) {
        *address = mappings[i].bias + offset;
        if (mappings[i].module == module && !mappings[i].gone)
            return true;
    }
    return false;
}

bool hooks__is_on(struct space *space, struct module *module, const struct symbol *function)
{
    size_t bytes = function ? MIN(function->size, COMPARED_BYTES) : 0;
    u8 live[COMPARED_BYTES], stored[COMPARED_BYTES];
    u64 address, offset;

    if (!bytes || !find_address(space, module, function->address, &address) ||
        module__file_offset(module, function->address, &offset) ||
        pread(module__fd(module), stored, bytes, (off_t)offset) != (ssize_t)bytes ||
        space__read(space, address, live, bytes))
        return false;
    for (size_t at = 0; at < bytes;) {
        size_t skipped = breakpoint_bytes(live + at, stored + at, bytes - at);

        if (!skipped && live[at] != stored[at])
            return true;
        at += MAX(skipped, 1);
    }
    return false;
}
