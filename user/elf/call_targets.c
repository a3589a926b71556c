/* Where jumps and calls lead. */
#include <errno.h>

#include "elf/code.h"

#define MAX_STUB_BYTES 32

static u64 stub_slot(const struct module *module, u64 address)
{
    u8 bytes[MAX_STUB_BYTES];

    return arch__stub_slot(code__read(module, address, bytes, sizeof(bytes)));
}

u64 module__jump_target(struct module *module, const struct symbol *function)
{
    u8 bytes[MAX_STUB_BYTES];
    struct code code = code__read(module, function->address, bytes, sizeof(bytes));
    struct instruction jump;

    if (arch__decode(code, &jump) && jump.is_landing_pad)
        code = code__after(code, jump.length);
    if (!arch__decode(code, &jump) || jump.flow != FLOW_JUMP || !jump.target)
        return 0;
    if (jump.target - function->address < function->size || stub_slot(module, jump.target))
        return 0;
    return jump.target;
}

static int find_function_start(struct module *module, u64 address, u64 *start)
{
    u64 end;

    if (module__function_span(module, address, start, &end) == 0)
        return 0;

    const struct symbol *symbol = module__symbol_at(module, address);

    if (!symbol)
        return -ENOENT;
    *start = symbol->address;
    return 0;
}

/* Instructions of varying length cannot be read backwards, so this starts at the function's. */
static bool decode_before(struct module *module, u64 end, struct instruction *last)
{
    u64 start;

    if (find_function_start(module, end - 1, &start) != 0 || end - start > MAX_FUNCTION_BYTES)
        return false;

    g_autofree u8 *buffer = g_malloc(end - start);
    struct code code = code__read(module, start, buffer, end - start);

    while (code.size > 0 && arch__decode(code, last))
        code = code__after(code, last->length);
    return code.address == end;
}

int module__call_target(struct module *module, u64 return_address, struct call_target *target)
{
    struct instruction call = {0};

    if (!decode_before(module, return_address, &call) || call.flow != FLOW_CALL)
        return -ENOENT;

    u64 slot = call.target ? stub_slot(module, call.target) : call.slot;

    *target = (struct call_target){slot ? slot : call.target, slot != 0};
    return target->address ? 0 : -ENOENT;
}
