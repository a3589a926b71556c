#include "elf/hooks.h"

#include <unistd.h>

#include "elf/patch.h"

/* Enough for a landing pad and the start of a jump after it. */
#define COMPARED_BYTES 16
/* A jump may go by way of stubs in memory that no file backs. */
#define MAX_JUMPS 4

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
        size_t skipped = patch__breakpoint_bytes(live + at, stored + at, bytes - at);

        if (!skipped && live[at] != stored[at])
            return true;
        at += MAX(skipped, 1);
    }
    return false;
}

bool hooks__follow(struct space *space, struct body *body)
{
    u64 address, start, end;

    if (!find_address(space, body->module, body->symbol.address, &address))
        return false;
    for (int jumps = 0; jumps < MAX_JUMPS && patch__follow_jump(space, &address); jumps++) {
        const struct mapping *mapping = space__mapping_at(space, address);

        if (!mapping || mapping->gone ||
            module__function_span(mapping->module, address - mapping->bias, &start, &end) ||
            start != address - mapping->bias)
            continue;
        *body = (struct body){mapping->module, {"", start, end - start, .is_function = true}};
        if (!hooks__is_on(space, body->module, &body->symbol))
            return true;
    }
    return false;
}
